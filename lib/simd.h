// Vectors of the widest kind that the compiler's flags allow. Everything built on them stays in
// an unnamed namespace, so that copies for different instruction sets cannot be confused.
#pragma once

#include <algorithm>
#include <cmath>
#include <xsimd/xsimd.hpp>

#include "kernels.h"

namespace amc {
namespace {

using Floats = xsimd::batch<float>;
using Integers = xsimd::batch<std::int32_t>;
using Words = xsimd::batch<std::uint32_t>;
using Samples = xsimd::batch<Sample>;

constexpr Index kLanes = Floats::size;

template <class To, class From>
inline To same_bits(const From& from) {
    return __builtin_bit_cast(typename To::register_type, from.data);
}

inline Floats lane_numbers() {
    static const float numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return Floats::load_unaligned(numbers);
}

inline float total(const Floats& values) {
#if XSIMD_VERSION_MAJOR >= 9
    return xsimd::reduce_add(values);
#else
    return xsimd::hadd(values);
#endif
}

inline float mean_power(const Sample* samples, Index count) {
    const float* values = reinterpret_cast<const float*>(samples);
    Floats even(0.f), odd(0.f);
    Index n = 0;
    for (; n + 2 * kLanes <= 2 * count; n += 2 * kLanes) {
        const Floats a = Floats::load_unaligned(values + n);
        const Floats b = Floats::load_unaligned(values + n + kLanes);
        even = xsimd::fma(a, a, even);
        odd = xsimd::fma(b, b, odd);
    }
    float energy = total(even + odd);
    for (; n < 2 * count; ++n) energy += values[n] * values[n];
    return energy / count;
}

// Lanes [first, last) come from memory, where `samples[0]` is lane `first`; the rest are zero.
inline Samples load_lanes(const Sample* samples, Index first, Index last) {
    if (last - first == kLanes) return Samples::load_unaligned(samples);
    Sample padded[kLanes];
    std::copy(samples, samples + (last - first), padded + first);
    return Samples::load_unaligned(padded);
}

inline void store_lanes(const Samples& values, Sample* samples, Index first, Index last) {
    if (last - first == kLanes) return values.store_unaligned(samples);
    Sample padded[kLanes];
    values.store_unaligned(padded);
    std::copy(padded + first, padded + last, samples);
}

}  // namespace
}  // namespace amc
