// Python's view of the kernels: arrays in and out, shapes checked, the GIL released.
#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cmath>
#include <optional>

#include "kernels.h"

namespace py = pybind11;
using namespace amc;

namespace {

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;
using Output = py::array_t<Sample, py::array::c_style>;

// A run of samples inside one frame. The fields are those of PIECE in signals/channel.py.
struct Piece {
    Index start, count, offset, frame;
    double turns, rate, gain, noise_deviation;
};

void require(bool condition, const char* message) {
    if (!condition) throw py::value_error(message);
}

bool has_shape(const py::array& array, std::initializer_list<Index> shape) {
    return array.ndim() == static_cast<Index>(shape.size()) &&
           std::equal(shape.begin(), shape.end(), array.shape());
}

void require_inside(const Array<Piece>& pieces, Index size) {
    for (Index n = 0; n < pieces.size(); ++n) {
        const Piece& p = pieces.data()[n];
        require(p.start >= 0 && p.count >= 0 && p.offset >= 0 && p.count <= size - p.start,
                "a piece lies outside the samples");
    }
}

Constellation make_constellation(
    std::vector<Sample> points, std::vector<float> gaps, Index inside, bool mirror_axes,
    bool mirror_diagonal,
    const std::vector<std::pair<std::vector<float>, std::vector<float>>>& rectangles) {
    require(gaps.size() == points.size() && inside > 0 && inside <= Index(points.size()),
            "the layout does not fit the points");
    Constellation result{std::move(points), std::move(gaps), inside,
                         mirror_axes,       mirror_diagonal, {}};
    for (const auto& [i, q] : rectangles) result.rectangles.push_back({i, q});
    return result;
}

py::tuple log_sums(const Array<Sample>& symbols, const Array<double>& noise_variance,
                   const std::vector<const Constellation*>& classes,
                   const std::optional<Array<float>>& weights) {
    require(symbols.ndim() == 2, "symbols must be [frames, T]");
    const Index frames = symbols.shape(0), count = symbols.shape(1), K = classes.size();
    require(has_shape(noise_variance, {frames}), "noise_variance must be [frames]");
    require(!weights || has_shape(*weights, {frames, K}), "weights must be [frames, K]");
    Array<double> sums({frames, K});
    Output gradient({frames, weights ? count : 0});
    {
        py::gil_scoped_release unlocked;
        for (Index f = 0; f < frames; ++f) {
            kernels().likelihood({symbols.data() + f * count, count, noise_variance.data()[f],
                                  classes.data(), K, sums.mutable_data() + f * K,
                                  weights ? weights->data() + f * K : nullptr,
                                  weights ? gradient.mutable_data() + f * count : nullptr});
        }
    }
    return py::make_tuple(sums, gradient);
}

Output filter_at(const Array<Sample>& rows, const Array<float>& bank, const Array<double>& starts,
                 const Array<double>& steps, Index count) {
    require(rows.ndim() == 2 && count >= 0, "samples must be [rows, n]");
    const Index row_count = rows.shape(0), length = rows.shape(1);
    require(has_shape(starts, {row_count}) && has_shape(steps, {row_count}),
            "each row needs a start and a step");
    require(bank.ndim() == 3 && __builtin_popcountll(bank.shape(0)) == 1 &&
                bank.shape(1) % kTapMultiple == 0 && bank.shape(2) == 2,
            "the bank must be [a power of two, a multiple of 8, 2]");
    for (Index r = 0; r < row_count; ++r) {
        require(std::abs(starts.data()[r]) + std::abs(steps.data()[r]) * count < 1e12,
                "times must be finite");
    }
    Output output({row_count, count});
    {
        py::gil_scoped_release unlocked;
        for (Index r = 0; r < row_count; ++r) {
            kernels().filter({rows.data() + r * length, length, bank.data(), bank.shape(0),
                              bank.shape(1), starts.data()[r], steps.data()[r],
                              output.mutable_data() + r * count, count});
        }
    }
    return output;
}

py::tuple oscillate(const Array<Sample>& signal, float gain, float limit, double turns) {
    require(limit >= 0 && limit < 1e3 && std::abs(turns) < 1e9,
            "the limit and turns must be small");
    Output output(signal.size());
    {
        py::gil_scoped_release unlocked;
        turns = kernels().oscillate(
            {signal.data(), signal.size(), gain, limit, turns, output.mutable_data()});
    }
    return py::make_tuple(output, turns);
}

void window_rows(const Array<float>& last_hop, const Array<float>& hops, const Array<float>& window,
                 Output& output) {
    const Index values = last_hop.size(), rows = output.shape(0);
    require(has_shape(hops, {rows, values}) && has_shape(output, {rows, values}) &&
                window.size() == 2 * values,
            "the hops, the window and the output do not fit each other");
    float* windowed = reinterpret_cast<float*>(output.mutable_data());
    py::gil_scoped_release unlocked;
    kernels().window_rows({last_hop.data(), hops.data(), window.data(), rows, values, windowed});
}

Array<float> square(const Array<Sample>& samples) {
    Array<float> powers(
        std::vector<py::ssize_t>(samples.shape(), samples.shape() + samples.ndim()));
    float* output = powers.mutable_data();
    // Getting the GIL back can take far longer than a few thousand samples do.
    std::optional<py::gil_scoped_release> unlocked;
    if (samples.size() > 100'000) unlocked.emplace();
    kernels().square(samples.data(), samples.size(), output);
    unlocked.reset();
    return powers;
}

Array<bool> loud_cells(const Array<float>& power, const Array<float>& weights,
                       const Array<float>& limits) {
    const Index rows = power.shape(0), bins = weights.size();
    require(has_shape(power, {rows, bins}) && limits.ndim() == 2 && limits.shape(0) < 20 &&
                rows / kCellRows < Index{2} << 2 * limits.shape(0),
            "the power, the weights and the limits do not fit each other");
    Array<bool> found({rows / kCellRows, bins / kCellBins});
    Array<float> scratch(2 * found.size());
    std::fill_n(found.mutable_data(), found.size(), false);
    const CellJob job{power.data(),
                      rows,
                      bins,
                      weights.data(),
                      limits.data(),
                      limits.shape(1),
                      scratch.mutable_data(),
                      found.mutable_data()};
    {
        py::gil_scoped_release unlocked;
        kernels().loud_cells(job);
    }
    return found;
}

void fade(const Array<Sample>& input, const Array<Piece>& pieces, const Array<Index>& first_taps,
          const Array<float>& delay_taps, const Array<float>& amplitudes, const Array<float>& turns,
          const Array<float>& rates, Output& output) {
    const Index history = input.size() - output.size(), paths = first_taps.size();
    require_inside(pieces, output.size());
    require(has_shape(delay_taps, {paths, kDelayTaps}) && has_shape(amplitudes, {paths, kRays}) &&
                has_shape(turns, {pieces.size(), paths, kRays}) &&
                has_shape(rates, {pieces.size(), paths, kRays}),
            "the paths' arrays do not fit each other");
    for (Index path = 0; path < paths; ++path) {
        const Index first = first_taps.data()[path];
        require(first >= 0 && first + kDelayTaps <= history, "a delay reaches past the history");
    }
    Sample* faded = output.mutable_data();
    py::gil_scoped_release unlocked;
    for (Index n = 0; n < pieces.size(); ++n) {
        const Piece& p = pieces.data()[n];
        kernels().fade({input.data() + history + p.start, p.count, p.offset, paths,
                        first_taps.data(), delay_taps.data(), amplitudes.data(),
                        turns.data() + n * paths * kRays, rates.data() + n * paths * kRays,
                        faded + p.start});
    }
}

py::tuple add_noise(const Array<Sample>& input, const Array<Piece>& pieces, std::uint64_t key) {
    require_inside(pieces, input.size());
    Output output(input.size());
    Array<double> energies(pieces.size());
    {
        py::gil_scoped_release unlocked;
        for (Index n = 0; n < pieces.size(); ++n) {
            const Piece& p = pieces.data()[n];
            energies.mutable_data()[n] = kernels().add_noise(
                {input.data() + p.start, p.count, p.offset, key,
                 static_cast<std::uint64_t>(p.frame), p.turns, p.rate, static_cast<float>(p.gain),
                 static_cast<float>(p.noise_deviation), output.mutable_data() + p.start});
        }
    }
    return py::make_tuple(output, energies);
}

Array<float> add_pattern(const Array<Sample>& frames, const Array<Sample>& patterns,
                         const Array<float>& powers, float share, Output& output) {
    require(frames.ndim() == 2 && patterns.ndim() == 2, "frames and patterns must be [n, length]");
    const Index count = frames.shape(0), length = frames.shape(1);
    const bool shared = has_shape(patterns, {1, length});
    require((shared || has_shape(patterns, {count, length})) && has_shape(powers, {count}) &&
                has_shape(output, {count, length}),
            "the arrays do not fit the frames");
    Array<float> used(count);
    Sample* sums = output.mutable_data();
    {
        py::gil_scoped_release unlocked;
        for (Index f = 0; f < count; ++f) {
            used.mutable_data()[f] = kernels().add_pattern(
                {frames.data() + f * length, patterns.data() + (shared ? 0 : f * length), length,
                 powers.data()[f], share, sums + f * length});
        }
    }
    return used;
}

WaveJob wave_job(const Array<float>& places, const Array<float>& waves) {
    require(
        places.ndim() == 3 && places.shape(1) == kPlaces && has_shape(waves, {kWaves, kPlaces + 1}),
        "places must be [frames, 4, T], and waves [32, 5]");
    return {places.data(), places.shape(2), waves.data()};
}

Array<float> wave_sums(const Array<float>& places, const Array<float>& waves) {
    WaveJob job = wave_job(places, waves);
    Array<float> sums({places.shape(0), kWaves});
    {
        py::gil_scoped_release unlocked;
        for (Index f = 0; f < places.shape(0); ++f, job.places += kPlaces * job.count) {
            kernels().wave_sums(job, sums.mutable_data() + f * kWaves);
        }
    }
    return sums;
}

py::tuple wave_gradients(const Array<float>& places, const Array<float>& waves,
                         const Array<float>& weights) {
    WaveJob job = wave_job(places, waves);
    require(has_shape(weights, {places.shape(0), kWaves}), "weights must be [frames, 32]");
    Array<float> of_places({places.shape(0), kPlaces, job.count}), of_waves({kWaves, kPlaces + 1});
    std::fill_n(of_waves.mutable_data(), of_waves.size(), 0.f);
    {
        py::gil_scoped_release unlocked;
        for (Index f = 0; f < places.shape(0); ++f, job.places += kPlaces * job.count) {
            kernels().wave_gradients(job, weights.data() + f * kWaves,
                                     of_places.mutable_data() + f * kPlaces * job.count,
                                     of_waves.mutable_data());
        }
    }
    return py::make_tuple(of_places, of_waves);
}

Array<float> lookup(const Array<Sample>& frames, const Array<float>& rows, float gain, bool counts,
                    Index experts, Index classes) {
    require(frames.ndim() == 2 && rows.ndim() == 2, "frames and rows must have two dimensions");
    const Index count = frames.shape(1), width = rows.shape(1), size = rows.shape(0) - 1;
    const Index side = std::lround(std::sqrt(std::max<Index>(size, 0)));
    require(side > 0 && side < 4096 && side * side == size, "rows must be a square and a bias");
    require(experts > 0 && classes > 0 && experts <= width / classes && width % kRowMultiple == 0,
            "rows must hold every expert's classes, padded to a multiple of 16");
    std::vector<std::int32_t> cells(count + kRowMultiple);
    std::vector<std::uint8_t> inked(size);
    std::vector<float> sums(width);
    LookupJob job{frames.data(), count,   rows.data(),  rows.data() + size * width,
                  width,         experts, classes,      static_cast<std::int32_t>(side),
                  gain,          counts,  cells.data(), inked.data(),
                  sums.data()};
    Array<float> logits({frames.shape(0), classes});
    {
        py::gil_scoped_release unlocked;
        for (Index f = 0; f < frames.shape(0); ++f, job.symbols += count) {
            kernels().lookup(job, logits.mutable_data() + f * classes);
        }
    }
    return logits;
}

Array<float> crowding(const Array<Sample>& frames, float near) {
    require(frames.ndim() == 2, "frames must have two dimensions");
    const Index count = frames.shape(1);
    Array<float> shares(frames.shape(0));
    {
        py::gil_scoped_release unlocked;
        for (Index f = 0; f < frames.shape(0); ++f) {
            shares.mutable_data()[f] = kernels().crowding(frames.data() + f * count, count, near);
        }
    }
    return shares;
}

}  // namespace

PYBIND11_MODULE(_native, module) {
    PYBIND11_NUMPY_DTYPE(Piece, start, count, offset, frame, turns, rate, gain, noise_deviation);
    module.attr("TAP_MULTIPLE") = kTapMultiple;
    module.attr("DELAY_TAPS") = kDelayTaps;
    module.attr("ROW_MULTIPLE") = kRowMultiple;
    module.attr("CELL_ROWS") = kCellRows;
    module.attr("CELL_BINS") = kCellBins;
    module.attr("RAYS") = kRays;
    py::class_<Constellation>(module, "Constellation").def(py::init(&make_constellation));
    module.def("log_sums", &log_sums);
    module.def("filter_at", &filter_at);
    module.def("oscillate", &oscillate);
    module.def("window_rows", &window_rows, py::arg(), py::arg(), py::arg(), py::arg().noconvert());
    module.def("square", &square);
    module.def("loud_cells", &loud_cells);
    module.def("fade", &fade);
    module.def("add_noise", &add_noise);
    module.def("add_pattern", &add_pattern, py::arg(), py::arg(), py::arg(), py::arg(),
               py::arg().noconvert());
    module.def("wave_sums", &wave_sums);
    module.def("wave_gradients", &wave_gradients);
    module.def("lookup", &lookup);
    module.def("crowding", &crowding);
    module.def("instruction_sets", &instruction_sets);
    module.def("use_instruction_set", &use_instruction_set);
}
