// A polyphase filter read at any evenly spaced times: pulse shaping, matched filtering, resampling.
#pragma once

#include "simd.h"

namespace amc {
namespace {

inline Sample dot(const Sample* samples, const float* doubled_taps, Index taps) {
    const float* values = reinterpret_cast<const float*>(samples);
    Floats sum(0.f);
    for (Index n = 0; n < 2 * taps; n += kLanes) {
        sum = xsimd::fma(Floats::load_unaligned(values + n),
                         Floats::load_unaligned(doubled_taps + n), sum);
    }
    // I is in the even lanes and Q in the odd ones, so halve the vector until one pair is left.
    typedef float Four __attribute__((vector_size(16)));
    struct Quarters {
        Four part[kLanes / 4];
    };
    const Quarters quarters = __builtin_bit_cast(Quarters, sum.data);
    Four four = quarters.part[0];
    for (Index n = 1; n < kLanes / 4; ++n) four += quarters.part[n];
    return {four[0] + four[2], four[1] + four[3]};
}

inline void filter(const FilterJob& job) {
    const int phase_bits = __builtin_ctzll(job.phases);
    const double start = job.start * job.phases + 0.5, step = job.step * job.phases;
    for (Index k = 0; k < job.output_count; ++k) {
        const Index time = static_cast<Index>(std::floor(start + k * step));
        const Index first = (time >> phase_bits) - job.taps / 2 + 1;
        const float* taps = job.bank + (time & (job.phases - 1)) * 2 * job.taps;
        if (first >= 0 && first + job.taps <= job.input_count) {
            job.output[k] = dot(job.input + first, taps, job.taps);
            continue;
        }
        Sample sum;
        const Index end = std::min(job.taps, job.input_count - first);
        for (Index n = std::max<Index>(0, -first); n < end; ++n) {
            sum += job.input[first + n] * taps[2 * n];
        }
        job.output[k] = sum;
    }
}

}  // namespace
}  // namespace amc
