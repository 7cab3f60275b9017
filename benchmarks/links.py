"""The transmitter and the channel, per CPU second, against the stock GNU Radio blocks that do the same."""

from collections.abc import Callable
from functools import partial

import numpy as np
from gnuradio import analog, channels, digital, filter, gr
from gnuradio import blocks as stock
from timing import best_seconds, report

import gr_amcdistill as amc
from gr_amcdistill import blocks

_COUNT, _TINY = 2**24, 2**12
_SAMPLES = np.random.default_rng(0).normal(size=2**16).astype(np.float32).view(np.complex64)
Chain = Callable[[], list]


def seconds(chain: Chain, count: int) -> float:
    def once() -> float:
        parts, graph = [*chain(), stock.head(8, count), stock.null_sink(8)], gr.top_block()
        graph.connect(*parts)
        return best_seconds(graph.run, runs=1)

    return min(once() for _ in range(3))


def data(values: int) -> gr.basic_block:
    return analog.random_uniform_source_b(0, values, 1)


def pulses(label: str) -> list:
    points = amc.constellation(label)
    shaping = filter.interp_fir_filter_ccf(8, filter.firdes.root_raised_cosine(8, 8, 1, 0.35, 16 * 8))
    return [data(len(points)), digital.chunks_to_symbols_bc(points), shaping]


def audio() -> list:
    return [analog.noise_source_f(analog.GR_GAUSSIAN, 0.3), filter.rational_resampler_fff(25, 4)]


def offset_pulses() -> gr.hier_block2:
    whole = gr.hier_block2("oqpsk", gr.io_signature(0, 0, 0), gr.io_signature(1, 1, 8))
    split, join = stock.complex_to_float(), stock.float_to_complex()
    whole.connect(*pulses("QPSK"), split, join, whole)
    whole.connect((split, 1), stock.delay(4, 4), (join, 1))
    return whole


STOCK_MODULATORS: dict[str, Chain] = {
    "QPSK": partial(pulses, "QPSK"),
    "256APSK": partial(pulses, "256APSK"),
    "OQPSK": lambda: [offset_pulses()],
    "GFSK": lambda: [data(256), digital.gfsk_mod(8, np.pi / 8, 0.35)],
    "CPFSK": lambda: [data(2), analog.cpfsk_bc(0.5, 1, 8)],
    "4FSK": lambda: [
        data(4),
        digital.chunks_to_symbols_bf([-3, -1, 1, 3]),
        stock.repeat(4, 8),
        analog.frequency_modulator_fc(0.2),
    ],
    "FM": lambda: [*audio(), analog.frequency_modulator_fc(2)],
    "DSB-AM": lambda: [*audio(), stock.add_const_ff(1), stock.float_to_complex()],
    "SSB-AM": lambda: [*audio(), filter.hilbert_fc(65)],
}


def source() -> gr.basic_block:
    return stock.vector_source_c(_SAMPLES, True)


def faded(k_factor: float, delays: list[float], gains: list[float]) -> list:
    fading = channels.selective_fading_model(8, 1e-4, bool(k_factor), k_factor, 0, delays, gains, 8)
    return [source(), fading, channels.channel_model(0.3)]


CHANNELS: dict[str, tuple[dict, Chain, str]] = {
    "noise": ({}, lambda: [source(), channels.channel_model(0.3)], "target 1x"),
    "noise and both offsets": (
        {"carrier_offset_hz": 1e3, "clock_offset_ppm": 50},
        lambda: [source(), channels.channel_model(0.3, 0.005, 1.00005)],
        "target 1x",
    ),
    "rician": ({"fading": "rician"}, partial(faded, 4, [0, 1.8, 3.4], [1, 0.8, 0.3]), "target 2x"),
    "rayleigh": ({"fading": "rayleigh"}, partial(faded, 0, [0, 1.5], [1, 1]), "target 2x"),
}


def compare(name: str, ours: Chain, theirs: Chain, plain: Callable[[int], object], target: str) -> None:
    baseline = seconds(theirs, _COUNT // 4) * 4
    own, in_python = seconds(ours, _COUNT), best_seconds(lambda: [plain(2**17) for _ in range(32)]) * (_COUNT >> 22)
    tiny = f"{_TINY:,} samples take {1e3 * seconds(ours, _TINY):.1f} ms"
    report(f"{name}, block", f"{_COUNT / own / 1e6:.0f} MS/s", baseline / own, f"{target}; {tiny}")
    report(f"{name}, Python", f"{_COUNT / in_python / 1e6:.0f} MS/s", baseline / in_python)


def main() -> None:
    gr.logging().set_default_level(gr.log_levels.warn)
    for label, theirs in STOCK_MODULATORS.items():
        compare(
            label, lambda label=label: [blocks.transmitter(label)], theirs, amc.Transmitter(label).read, "target 1x"
        )
    samples = np.resize(_SAMPLES, 2**17)
    for name, (settings, theirs, target) in CHANNELS.items():
        channel = amc.Channel(**settings)
        ours = lambda settings=settings: [source(), blocks.channel(**settings)]  # noqa: E731
        compare(f"Channel, {name}", ours, theirs, lambda count, channel=channel: channel.process(samples), target)


if __name__ == "__main__":
    main()
