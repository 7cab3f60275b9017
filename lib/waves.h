// Triangle waves over each symbol's place, summed over a frame, and their gradient.
#pragma once

#include "simd.h"

namespace amc {
namespace {

// kLanes symbols' places, with zeros past the frame's end. `present` is 1 before it.
struct Places {
    Floats place[kPlaces], present;
    Index lanes;

    Places(const WaveJob& job, Index t) : lanes(std::min(kLanes, job.count - t)) {
        present = xsimd::select(lane_numbers() < Floats(static_cast<float>(lanes)), Floats(1.f),
                                Floats(0.f));
        for (Index c = 0; c < kPlaces; ++c) {
            const float* values = job.places + c * job.count + t;
            float padded[kLanes] = {};
            if (lanes < kLanes) std::copy(values, values + lanes, padded);
            place[c] = Floats::load_unaligned(lanes < kLanes ? padded : values);
        }
    }

    // How far the wave's phase is past a whole turn, from -1/2 to 1/2.
    Floats past_turn(const float* wave) const {
        Floats turns(wave[kPlaces]);
        for (Index c = 0; c < kPlaces; ++c) turns = xsimd::fma(place[c], Floats(wave[c]), turns);
        return (turns - xsimd::nearbyint(turns)) * present;
    }
};

inline void wave_sums(const WaveJob& job, float* sums) {
    Floats totals[kWaves];
    std::fill(totals, totals + kWaves, Floats(0.f));
    for (Index t = 0; t < job.count; t += kLanes) {
        const Places symbols(job, t);
        for (Index k = 0; k < kWaves; ++k) {
            totals[k] += xsimd::abs(symbols.past_turn(job.waves + k * (kPlaces + 1)));
        }
    }
    for (Index k = 0; k < kWaves; ++k) sums[k] = total(totals[k]);
}

inline void wave_gradients(const WaveJob& job, const float* weights, float* of_places,
                           float* of_waves) {
    Floats moments[kWaves * (kPlaces + 1)];
    std::fill(moments, moments + kWaves * (kPlaces + 1), Floats(0.f));
    for (Index t = 0; t < job.count; t += kLanes) {
        const Places symbols(job, t);
        Floats pulls[kPlaces];
        std::fill(pulls, pulls + kPlaces, Floats(0.f));
        for (Index k = 0; k < kWaves; ++k) {
            const float* wave = job.waves + k * (kPlaces + 1);
            const Floats slope =
                (symbols.present * Floats(weights[k])) ^ (symbols.past_turn(wave) & Floats(-0.f));
            Floats* own = moments + k * (kPlaces + 1);
            for (Index c = 0; c < kPlaces; ++c) {
                pulls[c] = xsimd::fma(slope, Floats(wave[c]), pulls[c]);
                own[c] = xsimd::fma(slope, symbols.place[c], own[c]);
            }
            own[kPlaces] += slope;
        }
        for (Index c = 0; c < kPlaces; ++c) {
            float values[kLanes];
            pulls[c].store_unaligned(values);
            std::copy(values, values + symbols.lanes, of_places + c * job.count + t);
        }
    }
    for (Index n = 0; n < kWaves * (kPlaces + 1); ++n) of_waves[n] += total(moments[n]);
}

}  // namespace
}  // namespace amc
