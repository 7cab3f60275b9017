// Measures a frame and adds a pattern to it while it is still in the cache.
#pragma once

#include "simd.h"

namespace amc {
namespace {

inline float add_pattern(const PatternJob& job) {
    const float* input = reinterpret_cast<const float*>(job.input);
    const float* pattern = reinterpret_cast<const float*>(job.pattern);
    float* output = reinterpret_cast<float*>(job.output);
    const float measured = mean_power(job.input, job.count);
    const float power = std::isnan(job.power) ? measured : job.power;
    if (!(measured > 0 && power > 0) || std::isinf(measured + power)) {
        std::copy(job.input, job.input + job.count, job.output);
        return 0;
    }
    const float scale = std::sqrt(power * job.share);
    Index n = 0;
    for (; n + kLanes <= 2 * job.count; n += kLanes) {
        const Floats sum = xsimd::fma(Floats::load_unaligned(pattern + n), Floats(scale),
                                      Floats::load_unaligned(input + n));
        sum.store_unaligned(output + n);
    }
    for (; n < 2 * job.count; ++n) output[n] = input[n] + pattern[n] * scale;
    return power;
}

}  // namespace
}  // namespace amc
