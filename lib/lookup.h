// A one-layer student on a constellation image, as one row of a table for each symbol.
#pragma once

#include "simd.h"

namespace amc {
namespace {

// Writes each symbol's cell, as training/networks/image.py finds it. Returns how many add ink.
inline Index inking_cells(const LookupJob& job) {
    Floats energies(0.f);
    for (Index t = 0; t < job.count; t += kLanes) {
        const Samples symbols = load_lanes(job.symbols + t, 0, std::min(kLanes, job.count - t));
        energies += symbols.real() * symbols.real() + symbols.imag() * symbols.imag();
    }
    const Floats scale(job.gain / (std::sqrt(total(energies)) + 1e-30f));
    const Floats middle(job.side / 2.f), last(job.side - 1.f), zero(0.f);
    const auto across = [&](const Floats& values) {
        const Floats place = values * scale + middle;  // NaN fails the comparison, and becomes 0
        return xsimd::to_int(xsimd::select(place > zero, xsimd::min(place, last), zero));
    };
    for (Index t = 0; t < job.count; t += kLanes) {
        const Samples symbols = load_lanes(job.symbols + t, 0, std::min(kLanes, job.count - t));
        const Integers rows = across(symbols.imag()) * Integers(job.side);
        (across(symbols.real()) + rows).store_unaligned(job.cells + t);
    }
    if (job.counts) return job.count;
    Index kept = 0;
    for (Index t = 0; t < job.count; ++t) {
        const std::int32_t cell = job.cells[t];
        job.cells[kept] = cell;
        kept += !job.inked[cell];
        job.inked[cell] = 1;
    }
    for (Index t = 0; t < kept; ++t) job.inked[job.cells[t]] = 0;
    return kept;
}

// Each class's log of the sum over experts of exp(sums). It overwrites the sums.
inline void sum_experts(const LookupJob& job, float* logits) {
    float* const sums = job.sums;
    std::copy_n(sums, job.classes, logits);
    if (job.experts == 1) return;
    for (Index e = 1; e < job.experts; ++e) {
        for (Index k = 0; k < job.classes; ++k) {
            logits[k] = std::max(logits[k], sums[e * job.classes + k]);
        }
    }
    for (Index e = 0; e < job.experts; ++e) {
        for (Index k = 0; k < job.classes; ++k) sums[e * job.classes + k] -= logits[k];
    }
    for (Index n = 0; n < job.width; n += kLanes) {
        // The floor keeps clear of subnormal numbers, which are slow.
        const Floats behind = xsimd::max(Floats::load_unaligned(sums + n), Floats(-60.f));
        xsimd::exp(behind).store_unaligned(sums + n);
    }
    for (Index e = 1; e < job.experts; ++e) {
        for (Index k = 0; k < job.classes; ++k) sums[k] += sums[e * job.classes + k];
    }
    for (Index n = 0; n < job.classes; n += kLanes) {
        xsimd::log(Floats::load_unaligned(sums + n)).store_unaligned(sums + n);
    }
    for (Index k = 0; k < job.classes; ++k) logits[k] += sums[k];
}

inline void lookup(const LookupJob& job, float* logits) {
    const Index count = inking_cells(job);
    for (Index n = 0; n < job.width; n += kLanes) {
        const auto row = [&](Index t) {
            return Floats::load_unaligned(job.table + job.cells[t] * job.width + n);
        };
        // Four sums, so that no addition waits for the one before.
        Floats a = Floats::load_unaligned(job.bias + n), b(0.f), c(0.f), d(0.f);
        Index t = 0;
        for (; t + 4 <= count; t += 4) {
            a += row(t), b += row(t + 1), c += row(t + 2), d += row(t + 3);
        }
        for (; t < count; ++t) a += row(t);
        ((a + b) + (c + d)).store_unaligned(job.sums + n);
    }
    sum_experts(job, logits);
}

}  // namespace
}  // namespace amc
