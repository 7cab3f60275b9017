// A carrier whose frequency follows a signal: FSK and FM.
#pragma once

#include "channel.h"

namespace amc {
namespace {

inline double oscillate(const OscillatorJob& job) {
    double turns = job.turns;
    for (Index n = 0; n < job.count; n += kLanes) {
        const Index lanes = std::min(kLanes, job.count - n);
        float phases[kLanes] = {};
        for (Index lane = 0; lane < lanes; ++lane) {
            turns += std::clamp(job.gain * job.signal[n + lane].real(), -job.limit, job.limit);
            phases[lane] = static_cast<float>(turns);
        }
        turns -= static_cast<Index>(turns);  // so that a float still holds it
        store_lanes(phasor(Floats::load_unaligned(phases)), job.output + n, 0, lanes);
    }
    return turns;
}

}  // namespace
}  // namespace amc
