// A one-layer student on a constellation image, as one row of a table for each symbol.
#pragma once

#include "simd.h"

namespace amc {
namespace {

// The largest share of a frame that is within `near`, at unit power, of one of a few of its
// symbols. A crowd of most of them all but surely holds one of those. NaN if it is silent or not
// finite.
inline float crowding(const Sample* frame, Index count, float near) {
    constexpr Index kProbes = 7;
    const float power = mean_power(frame, count);
    if (!(power > 0 && power < INFINITY)) return NAN;
    const Floats limit(near * near * power), one(1.f), zero(0.f);
    Sample probes[kProbes];
    Floats crowds[kProbes];
    for (Index p = 0; p < kProbes; ++p) {
        probes[p] = frame[(2 * p + 1) * count / (2 * kProbes)];
        crowds[p] = zero;
    }
    for (Index t = 0; t < count; t += kLanes) {
        const Samples symbols = load_lanes(frame + t, 0, std::min(kLanes, count - t));
        const Floats present =
            xsimd::select(lane_numbers() < Floats(static_cast<float>(count - t)), one, zero);
        for (Index p = 0; p < kProbes; ++p) {
            const Floats i = symbols.real() - Floats(probes[p].real()),
                         q = symbols.imag() - Floats(probes[p].imag());
            crowds[p] += xsimd::select(xsimd::fma(i, i, q * q) < limit, present, zero);
        }
    }
    float most = 0;
    for (const Floats& crowd : crowds) most = std::max(most, total(crowd));
    return most / count;
}

// Writes each symbol's cell, as training/networks/image.py finds it. Returns how many add ink.
inline Index inking_cells(const LookupJob& job) {
    const float energy = mean_power(job.symbols, job.count) * job.count;
    const Floats scale(job.gain / (std::sqrt(energy) + 1e-30f));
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
    for (Index n = 0; n < job.experts * job.classes; n += kLanes) {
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

// The sums of `Vectors` vectors of each row, from column `first`.
template <Index Vectors>
inline void sum_rows(const LookupJob& job, Index count, Index first) {
    Floats sums[Vectors];
    for (Index v = 0; v < Vectors; ++v)
        sums[v] = Floats::load_unaligned(job.bias + first + v * kLanes);
    for (Index t = 0; t < count; ++t) {
        const float* row = job.table + job.cells[t] * job.width + first;
        for (Index v = 0; v < Vectors; ++v) sums[v] += Floats::load_unaligned(row + v * kLanes);
    }
    for (Index v = 0; v < Vectors; ++v) sums[v].store_unaligned(job.sums + first + v * kLanes);
}

inline void lookup(const LookupJob& job, float* logits) {
    const Index count = inking_cells(job), used = job.experts * job.classes;
    Index n = 0;
    for (; n + 4 * kLanes <= used; n += 4 * kLanes) sum_rows<4>(job, count, n);
    for (; n < used; n += kLanes) sum_rows<1>(job, count, n);
    sum_experts(job, logits);
}

}  // namespace
}  // namespace amc
