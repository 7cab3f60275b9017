// The passes that the blind path makes over every sample. The compiler vectorises them.
#pragma once

#include <algorithm>

#include "kernels.h"

namespace amc {
namespace {

inline void window_rows(const WindowJob& job) {
    const float* before = job.last_hop;
    for (Index row = 0; row < job.rows; ++row) {
        const float* hop = job.hops + row * job.values;
        float* __restrict output = job.output + 2 * row * job.values;
        for (Index n = 0; n < job.values; ++n) output[n] = before[n] * job.window[n];
        for (Index n = 0; n < job.values; ++n) {
            output[job.values + n] = hop[n] * job.window[job.values + n];
        }
        before = hop;
    }
}

inline void square(const Sample* samples, Index count, float* __restrict powers) {
    const float* values = reinterpret_cast<const float*>(samples);
    for (Index n = 0; n < count; ++n) {
        powers[n] = values[2 * n] * values[2 * n] + values[2 * n + 1] * values[2 * n + 1];
    }
}

// Sums of kRows by kBins neighbours, each bin weighed if there are weights.
template <Index kRows, Index kBins>
void pool(const float* cells, Index rows, Index bins, const float* weights,
          float* __restrict sums) {
    const Index width = bins / kBins;
    for (Index row = 0; row < rows / kRows; ++row) {
        const float* first = cells + row * kRows * bins;
        for (Index n = 0; n < width; ++n) {
            float sum = 0;
            for (Index bin = n * kBins; bin < (n + 1) * kBins; ++bin) {
                float column = first[bin];
                for (Index k = 1; k < kRows; ++k) column += first[k * bins + bin];
                sum += weights ? column * weights[bin] : column;
            }
            sums[row * width + n] = sum;
        }
    }
}

inline bool any_above(const float* values, Index count, float limit) {
    std::int32_t above = 0;
    for (Index n = 0; n < count; ++n) above |= values[n] > limit;
    return above;
}

inline void loud_cells(const CellJob& job) {
    const Index width = job.bins / kCellBins;
    Index rows = job.rows / kCellRows;
    float *cells = job.scratch, *spare = cells + rows * width, *wider = spare + rows * width / 4;
    pool<kCellRows, kCellBins>(job.power, job.rows, job.bins, job.weights, cells);
    const float* limits = job.limits;
    for (Index tall = 1; rows >= 2; tall *= 4, rows /= 4, limits += job.spans) {
        float *wide = cells, *next = wider;
        for (Index span = 1, level = 0; level < job.spans; span *= 4, ++level) {
            const Index count = width / span;
            for (Index row = 0; row < rows; ++row) {
                if (!any_above(wide + row * count, count, limits[level])) continue;
                for (Index n = 0; n < count; ++n) {
                    if (!(wide[row * count + n] > limits[level])) continue;
                    for (Index k = row * tall; k < (row + 1) * tall; ++k) {
                        std::fill_n(job.found + k * width + n * span, span, true);
                    }
                    // Left in, a strong burst would light the larger cells around it too.
                    std::fill_n(cells + row * width + n * span, span, tall);
                    wide[row * count + n] = tall * span;
                }
            }
            if (count % 4) break;
            pool<1, 4>(wide, rows, count, nullptr, next);
            wide = next, next += rows * count / 4;
        }
        pool<4, 1>(cells, rows, width, nullptr, spare);
        std::swap(cells, spare);
    }
}

}  // namespace
}  // namespace amc
