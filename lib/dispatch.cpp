#include <atomic>
#include <stdexcept>

#include "kernels.h"

namespace amc {

extern const Kernels baseline_kernels, avx2_kernels, avx512_kernels;

namespace {

std::vector<std::pair<std::string, const Kernels*>> supported() {
    std::vector<std::pair<std::string, const Kernels*>> tables;
#ifdef HAVE_X86_KERNELS
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")) {
        tables.emplace_back("avx512", &avx512_kernels);
    }
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        tables.emplace_back("avx2", &avx2_kernels);
    }
#endif
    tables.emplace_back("baseline", &baseline_kernels);
    return tables;
}

std::atomic<const Kernels*> active{supported().front().second};

}  // namespace

const Kernels& kernels() {
    return *active;
}

std::vector<std::string> instruction_sets() {
    std::vector<std::string> names;
    for (const auto& table : supported()) names.push_back(table.first);
    return names;
}

void use_instruction_set(const std::string& name) {
    for (const auto& table : supported()) {
        if (table.first == name) {
            active = table.second;
            return;
        }
    }
    throw std::invalid_argument("this processor does not run " + name);
}

}  // namespace amc
