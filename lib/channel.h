// Fading and noise. Vectors are aligned to the frame, so how a stream is cut changes no sample.
#pragma once

#include "simd.h"

namespace amc {
namespace {

// exp(2 pi j turns), to 3e-7.
inline Samples phasor(const Floats& turns) {
    // Taylor series at half the angle, within a quarter turn of zero, and then one squaring.
    const Floats x = (turns - xsimd::nearbyint(turns)) * Floats(static_cast<float>(M_PI));
    const Floats xx = x * x;
    Floats sine(-1.f / 39916800), cosine(1.f / 479001600);
    for (const float c : {1.f / 362880, -1.f / 5040, 1.f / 120, -1.f / 6, 1.f}) {
        sine = xsimd::fma(sine, xx, Floats(c));
    }
    for (const float c : {-1.f / 3628800, 1.f / 40320, -1.f / 720, 1.f / 24, -0.5f, 1.f}) {
        cosine = xsimd::fma(cosine, xx, Floats(c));
    }
    sine *= x;
    return {cosine * cosine - sine * sine, Floats(2.f) * sine * cosine};
}

template <int Rotation>
inline void mix(Words& a, Words& b) {
    a += b;
    b = ((b << Rotation) | (b >> (32 - Rotation))) ^ a;
}

// Threefry-2x32 with 20 rounds (Salmon et al., 2011): a counter in, 64 random bits out.
inline void threefry(Words& a, Words& b, std::uint64_t key) {
    const auto low = static_cast<std::uint32_t>(key), high = static_cast<std::uint32_t>(key >> 32);
    const std::uint32_t keys[] = {low, high, low ^ high ^ 0x1BD11BDAu};
    a += Words(low);
    b += Words(high);
    for (std::uint32_t round = 1; round <= 5; ++round) {
        if (round % 2) {
            mix<13>(a, b), mix<15>(a, b), mix<26>(a, b), mix<6>(a, b);
        } else {
            mix<17>(a, b), mix<29>(a, b), mix<16>(a, b), mix<24>(a, b);
        }
        a += Words(keys[round % 3]);
        b += Words(keys[(round + 1) % 3] + round);
    }
}

// Complex Gaussian samples of unit variance, by Box and Muller's method.
inline Samples gaussian(const NoiseJob& job, Index position) {
    Words a = same_bits<Words>(xsimd::to_int(lane_numbers())) +
              Words(static_cast<std::uint32_t>(position));
    Words b(static_cast<std::uint32_t>(job.frame));
    threefry(a, b, job.key + (job.frame >> 32));
    const auto uniform = [](const Words& bits) {
        return (xsimd::to_float(same_bits<Integers>(bits >> 1)) + Floats(0.5f)) * Floats(0x1p-31f);
    };
    const Floats radius = xsimd::sqrt(-xsimd::log(uniform(a)));
    const Samples direction = phasor(uniform(b));
    return {radius * direction.real(), radius * direction.imag()};
}

// Calls visit(position in the frame, index in the job, first lane, last lane) for each vector.
template <class Visit>
inline void each_vector(Index offset, Index count, Visit visit) {
    for (Index position = offset - offset % kLanes; position < offset + count; position += kLanes) {
        const Index first = std::max<Index>(0, offset - position);
        visit(position, position + first - offset, first,
              std::min(kLanes, offset + count - position));
    }
}

inline double add_noise(const NoiseJob& job) {
    Floats energy(0.f);
    const Floats gain(job.gain), deviation(job.noise_deviation);
    each_vector(job.offset, job.count, [&](Index position, Index n, Index first, Index last) {
        Samples x = load_lanes(job.input + n, first, last);
        x = {x.real() * gain, x.imag() * gain};
        if (job.turns != 0 || job.rate != 0) {
            const double turns = job.turns + job.rate * position;
            x *= phasor(xsimd::fma(lane_numbers(), Floats(static_cast<float>(job.rate)),
                                   Floats(static_cast<float>(turns - std::floor(turns)))));
        }
        energy += x.real() * x.real() + x.imag() * x.imag();
        const Samples noise = gaussian(job, position);
        x += Samples(noise.real() * deviation, noise.imag() * deviation);
        store_lanes(x, job.output + n, first, last);
    });
    return total(energy);
}

inline Sample path_gain(const FadeJob& job, Index path, Index position) {
    Floats i(0.f), q(0.f);
    for (Index ray = path * kRays; ray < (path + 1) * kRays; ray += kLanes) {
        const Samples z = phasor(xsimd::fma(Floats::load_unaligned(job.rates + ray),
                                            Floats(static_cast<float>(position)),
                                            Floats::load_unaligned(job.turns + ray)));
        const Floats amplitude = Floats::load_unaligned(job.amplitudes + ray);
        i = xsimd::fma(amplitude, z.real(), i);
        q = xsimd::fma(amplitude, z.imag(), q);
    }
    return {total(i), total(q)};
}

inline void fade(const FadeJob& job) {
    // Gains are exact at knots this far apart, and straight lines between them.
    constexpr Index kKnotSpacing = 16;
    std::fill(job.output, job.output + job.count, Sample());
    for (Index path = 0; path < job.paths; ++path) {
        Index knot = job.offset - job.offset % kKnotSpacing - kKnotSpacing;
        Sample from, to = path_gain(job, path, knot + kKnotSpacing);
        each_vector(job.offset, job.count, [&](Index position, Index n, Index first, Index last) {
            if (position >= knot + kKnotSpacing) {
                knot += kKnotSpacing;
                from = to;
                to = path_gain(job, path, knot + kKnotSpacing);
            }
            Floats i(0.f), q(0.f);
            for (Index tap = 0; tap < kDelayTaps; ++tap) {
                const float weight = job.delay_taps[path * kDelayTaps + tap];
                if (weight == 0) continue;
                const Samples x =
                    load_lanes(job.input + n - job.first_taps[path] - tap, first, last);
                i = xsimd::fma(x.real(), Floats(weight), i);
                q = xsimd::fma(x.imag(), Floats(weight), q);
            }
            const Floats share = (lane_numbers() + Floats(static_cast<float>(position - knot))) *
                                 Floats(1.f / kKnotSpacing);
            const Sample change = to - from;
            const Samples gain(xsimd::fma(share, Floats(change.real()), Floats(from.real())),
                               xsimd::fma(share, Floats(change.imag()), Floats(from.imag())));
            const Samples sum = load_lanes(job.output + n, first, last) + gain * Samples(i, q);
            store_lanes(sum, job.output + n, first, last);
        });
    }
}

}  // namespace
}  // namespace amc
