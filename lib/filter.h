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

// The job is a copy and the usual lengths are constants, so that the loop keeps all in registers.
template <Index kTaps>
void filter_with(const FilterJob job) {
    const Index length = kTaps ? kTaps : job.taps;
    const int phase_bits = __builtin_ctzll(job.phases);
    const double start = job.start * job.phases + 0.5, step = job.step * job.phases;
    double place = 0;  // k, without a conversion
    for (Index k = 0; k < job.output_count; ++k, ++place) {
        const double exact = start + place * step;
        const Index time =
            static_cast<Index>(__builtin_expect(exact < 0, 0) ? std::floor(exact) : exact);
        const Index first = (time >> phase_bits) - length / 2 + 1;
        const float* taps = job.bank + (time & (job.phases - 1)) * 2 * length;
        if (__builtin_expect(first >= 0 && first + length <= job.input_count, 1)) {
            job.output[k] = dot(job.input + first, taps, length);
            continue;
        }
        Sample sum;
        const Index end = std::min(length, job.input_count - first);
        for (Index n = std::max<Index>(0, -first); n < end; ++n) {
            sum += job.input[first + n] * taps[2 * n];
        }
        job.output[k] = sum;
    }
}

inline void filter(const FilterJob& job) {
    (job.taps == 16 ? filter_with<16> : job.taps == 24 ? filter_with<24> : filter_with<0>)(job);
}

}  // namespace
}  // namespace amc
