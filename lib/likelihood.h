// Gaussian-mixture log-likelihoods, vectorised across symbols.
#pragma once

#include "simd.h"

namespace amc {
namespace {

// Terms under exp(-15) of the largest are left out: 3e-7 each.
constexpr double kNegligibleExponent = 15;
// Sums of this many vectors are multiplied before one logarithm. A sum is at most the number of
// points, 2^12, so the product stays inside a float.
constexpr Index kVectorsPerLog = 8;

// 2^x to 4e-6, for x that is negative or, through rounding, just above zero.
inline Floats decay(Floats x) {
    x = xsimd::min(xsimd::max(x, Floats(-40.f)), Floats(0.f));
    // Adding 1.5 * 2^23 rounds to an integer and leaves it in the lowest bits.
    const Floats shifter(12582912.f);
    const Floats shifted = x + shifter;
    const Floats fraction = x - (shifted - shifter);
    Floats power = xsimd::fma(fraction, Floats(0.00967101f), Floats(0.05590643f));
    power = xsimd::fma(fraction, power, Floats(0.24022349f));
    power = xsimd::fma(fraction, power, Floats(0.69312420f));
    power = xsimd::fma(fraction, power, Floats(1.f));
    return same_bits<Floats>(same_bits<Integers>(power) + (same_bits<Integers>(shifted) << 23));
}

// sum_j exp(-d_j / N0) = sum * exp(-nearest / N0), with d_j the squared distances.
// The pulls are the same sum with each term multiplied by s_j - r.
struct Mixture {
    Floats nearest, sum, pull_i, pull_q;
};

template <bool Gradient>
inline Mixture along_axis(const Floats& r, const std::vector<float>& levels, const Floats& scale) {
    Mixture m{Floats(INFINITY), Floats(0.f), Floats(0.f), Floats(0.f)};
    for (const float level : levels) {
        const Floats d = Floats(level) - r;
        m.nearest = xsimd::min(m.nearest, d * d);
    }
    for (const float level : levels) {
        const Floats d = Floats(level) - r;
        const Floats term = decay((m.nearest - d * d) * scale);
        m.sum += term;
        if (Gradient) m.pull_i = xsimd::fma(term, d, m.pull_i);
    }
    return m;
}

template <bool Gradient>
inline Mixture over_rectangles(const Samples& r, const Constellation& c, const Floats& scale) {
    Mixture all{};
    for (const Rectangle& rectangle : c.rectangles) {
        const Mixture i = along_axis<Gradient>(r.real(), rectangle.i_levels, scale);
        const Mixture q = along_axis<Gradient>(r.imag(), rectangle.q_levels, scale);
        const Mixture part{i.nearest + q.nearest, i.sum * q.sum, i.pull_i * q.sum,
                           q.pull_i * i.sum};
        if (&rectangle == c.rectangles.data()) {
            all = part;
            continue;
        }
        const Floats nearest = xsimd::min(all.nearest, part.nearest);
        const Floats a = decay((nearest - all.nearest) * scale);
        const Floats b = decay((nearest - part.nearest) * scale);
        all = {nearest, a * all.sum + b * part.sum, a * all.pull_i + b * part.pull_i,
               a * all.pull_q + b * part.pull_q};
    }
    return all;
}

template <bool Gradient>
inline Mixture over_points(const Samples& r, const Constellation& c, Index terms,
                           const Floats& scale) {
    // Folding a symbol along the constellation's mirrors keeps the sum, and lets far points go.
    Floats i = c.mirror_axes ? xsimd::abs(r.real()) : r.real();
    Floats q = c.mirror_axes ? xsimd::abs(r.imag()) : r.imag();
    const auto swapped = q > i;
    if (c.mirror_diagonal) {
        const Floats larger = xsimd::max(i, q);
        q = xsimd::min(i, q);
        i = larger;
    }
    Mixture m{Floats(INFINITY), Floats(0.f), Floats(0.f), Floats(0.f)};
    const Sample* points = c.points.data();
    for (Index j = 0; j < c.inside; ++j) {
        const Floats di = Floats(points[j].real()) - i, dq = Floats(points[j].imag()) - q;
        m.nearest = xsimd::min(m.nearest, xsimd::fma(di, di, dq * dq));
    }
    for (Index j = 0; j < terms; ++j) {
        const Floats di = Floats(points[j].real()) - i, dq = Floats(points[j].imag()) - q;
        const Floats term = decay((m.nearest - xsimd::fma(di, di, dq * dq)) * scale);
        m.sum += term;
        if (Gradient) {
            m.pull_i = xsimd::fma(term, di, m.pull_i);
            m.pull_q = xsimd::fma(term, dq, m.pull_q);
        }
    }
    if (Gradient && c.mirror_diagonal) {
        m = {m.nearest, m.sum, xsimd::select(swapped, m.pull_q, m.pull_i),
             xsimd::select(swapped, m.pull_i, m.pull_q)};
    }
    if (Gradient && c.mirror_axes) {
        m.pull_i = xsimd::select(r.real() < Floats(0.f), -m.pull_i, m.pull_i);
        m.pull_q = xsimd::select(r.imag() < Floats(0.f), -m.pull_q, m.pull_q);
    }
    return m;
}

template <bool Gradient>
inline void add_class(const LikelihoodJob& job, Index k) {
    const Constellation& c = *job.classes[k];
    const Floats scale(static_cast<float>(M_LOG2E / job.noise_variance));
    const Floats weight(Gradient ? static_cast<float>(2 / job.noise_variance) * job.weights[k] : 0);
    const float reach = static_cast<float>(kNegligibleExponent * job.noise_variance);
    const Index terms = std::upper_bound(c.gaps.begin(), c.gaps.end(), reach) - c.gaps.begin();
    double logs = 0, distances = 0;
    for (Index t = 0; t < job.count;) {
        Floats product(1.f), nearest(0.f);
        for (Index v = 0; v < kVectorsPerLog && t < job.count; ++v, t += kLanes) {
            const Index lanes = std::min(kLanes, job.count - t);
            const Samples r = load_lanes(job.symbols + t, 0, lanes);
            const Mixture m = c.rectangles.empty() ? over_points<Gradient>(r, c, terms, scale)
                                                   : over_rectangles<Gradient>(r, c, scale);
            const auto present = lane_numbers() < Floats(static_cast<float>(lanes));
            product *= xsimd::select(present, m.sum, Floats(1.f));
            nearest += xsimd::select(present, m.nearest, Floats(0.f));
            if (Gradient) {
                const Floats share = weight / m.sum;
                const Samples sum = load_lanes(job.gradient + t, 0, lanes) +
                                    Samples(share * m.pull_i, share * m.pull_q);
                store_lanes(sum, job.gradient + t, 0, lanes);
            }
        }
        logs += total(xsimd::log(product));
        distances += total(nearest);
    }
    job.log_sums[k] = logs - distances / job.noise_variance;
}

inline bool fits_floats(const LikelihoodJob& job) {
    Floats energy(0.f);
    for (Index t = 0; t < job.count; t += kLanes) {
        const Samples r = load_lanes(job.symbols + t, 0, std::min(kLanes, job.count - t));
        energy += r.real() * r.real() + r.imag() * r.imag();
    }
    return total(energy) < 1e18f && job.noise_variance > 1e-12 && job.noise_variance < 1e12;
}

inline void likelihood(const LikelihoodJob& job) {
    if (!fits_floats(job)) return likelihood_wide(job);
    if (job.weights) std::fill(job.gradient, job.gradient + job.count, Sample());
    for (Index k = 0; k < job.class_count; ++k) {
        if (!job.weights) {
            add_class<false>(job, k);
        } else if (job.weights[k] != 0) {
            add_class<true>(job, k);
        } else {
            job.log_sums[k] = -INFINITY;
        }
    }
}

}  // namespace
}  // namespace amc
