// The hot loops, as plain functions over plain memory. dispatch.cpp picks one table at run time.
#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <vector>

namespace amc {

using Sample = std::complex<float>;
using Index = std::int64_t;

// Every pairing of an I level with a Q level is a point.
struct Rectangle {
    std::vector<float> i_levels, q_levels;
};

// A constellation as likelihood/layout.py arranges it.
struct Constellation {
    std::vector<Sample> points;  // those inside the folded region come first
    std::vector<float> gaps;     // ascending: how much farther (squared) than the nearest, at least
    Index inside;
    bool mirror_axes, mirror_diagonal;
    std::vector<Rectangle> rectangles;  // if any, they hold the same points in fewer terms
};

struct LikelihoodJob {
    const Sample* symbols;
    Index count;
    double noise_variance;
    const Constellation* const* classes;
    Index class_count;
    double* log_sums;      // [classes]: the sum over symbols of log sum_j exp(-|r - s_j|^2 / N0)
    const float* weights;  // [classes], or null when no gradient is wanted
    Sample* gradient;      // [count], of the weighted sum over classes, as d/dI + j d/dQ
};

// output[k] = sum_n input[n] h(start + k step - n), with zeros beyond the input's ends.
struct FilterJob {
    const Sample* input;
    Index input_count;
    const float* bank;  // [phases, taps, 2]: each tap twice, for I and Q
    Index phases, taps;
    double start, step;
    Sample* output;
    Index output_count;
};

constexpr Index kTapMultiple = 8;  // one AVX-512 vector of complex samples
constexpr Index kRays = 32;        // sinusoids in each path's gain
constexpr Index kDelayTaps = 8;

// Part of one frame through several paths whose gains are sums of sinusoids.
struct FadeJob {
    const Sample* input;  // readable as far back as the longest delay
    Index count, offset;  // offset: how far into its frame the input starts
    Index paths;
    const Index* first_taps;  // [paths]
    const float* delay_taps;  // [paths, kDelayTaps]
    const float* amplitudes;  // [paths, kRays]
    const float* turns;       // [paths, kRays], at the frame's start
    const float* rates;       // [paths, kRays], turns a sample
    Sample* output;
};

// Part of one frame, turned, scaled and with noise added.
struct NoiseJob {
    const Sample* input;
    Index count, offset;
    std::uint64_t key, frame;  // the noise depends on these and the offset alone
    double turns, rate;
    float gain, noise_deviation;
    Sample* output;
};

// Each sample turns by `gain` times the signal's real part, and by at most `limit`.
struct OscillatorJob {
    const Sample* signal;
    Index count;
    float gain, limit;
    double turns;  // before the first sample
    Sample* output;
};

// One frame plus a pattern, scaled by the root of `share` times the frame's power.
struct PatternJob {
    const Sample *input, *pattern;
    Index count;
    float power;  // NaN has it measured
    float share;
    Sample* output;
};

constexpr Index kWaves = 32, kPlaces = 4;

// One frame through the compact network's waves, which are most of the cost of training it.
struct WaveJob {
    const float* places;  // [kPlaces, count]
    Index count;
    const float* waves;  // [kWaves, kPlaces + 1]: turns for each unit of a place, then the phase
};

constexpr Index kRowMultiple = 16;  // one AVX-512 vector

// One frame of symbols through a student's table. `cells`, `inked` and `sums` are working memory.
struct LookupJob {
    const Sample* symbols;
    Index count;
    const float *table, *bias;  // [side x side, width] and [width]
    Index width, experts, classes;
    std::int32_t side;
    float gain;
    bool counts;
    std::int32_t* cells;  // [count + kRowMultiple]
    std::uint8_t* inked;  // [side x side], all zero before and after
    float* sums;          // [width]
};

// Each row is the hop before and its own, times the window. A hop is so many floats.
struct WindowJob {
    const float *last_hop, *hops, *window;
    Index rows, values;
    float* output;
};

constexpr Index kCellRows = 2, kCellBins = 4;

// Marks the cells of a spectrogram in any rectangle, 4^i cells by 4^j, whose sum passes its limit.
struct CellJob {
    const float* power;
    Index rows, bins;
    const float* weights;  // [bins], which make a cell of noise 1
    const float* limits;   // [i, j]
    Index spans;           // the values of j
    float* scratch;        // twice as large as `found`
    bool* found;           // [rows / kCellRows, bins / kCellBins], all false before
};

struct Kernels {
    void (*likelihood)(const LikelihoodJob&);
    void (*filter)(const FilterJob&);
    void (*fade)(const FadeJob&);
    double (*add_noise)(const NoiseJob&);     // returns the energy of the output without its noise
    float (*add_pattern)(const PatternJob&);  // returns the power, or 0 if it only copied
    void (*wave_sums)(const WaveJob&, float* sums);
    // Of the weighted sums. It writes `of_places`, and adds to `of_waves`.
    void (*wave_gradients)(const WaveJob&, const float* weights, float* of_places, float* of_waves);
    void (*lookup)(const LookupJob&, float* logits);
    float (*crowding)(const Sample* frame, Index count, float near);
    double (*oscillate)(const OscillatorJob&);  // returns the turns at its end
    void (*window_rows)(const WindowJob&);
    void (*square)(const Sample* samples, Index count, float* powers);
    void (*loud_cells)(const CellJob&);
};

// The likelihood in double precision, for values whose squares leave the range of a float.
void likelihood_wide(const LikelihoodJob& job);

const Kernels& kernels();
std::vector<std::string> instruction_sets();  // those that this processor runs, fastest first
void use_instruction_set(const std::string& name);

}  // namespace amc
