"""The blind path on a band of five signals, through each interface. `--hour` measures an hour's memory instead."""

import resource
import sys
import tempfile
import time
from collections.abc import Collection
from functools import partial
from pathlib import Path

import numpy as np
from gnuradio import blocks as stock
from gnuradio import gr
from scipy import fft
from timing import best_seconds, report, run_process

import gr_amcdistill as amc
from gr_amcdistill import blocks
from gr_amcdistill.signals.scene import Scene

_RATE = 2.4e6
_CENTRES = {"QPSK": -0.35, "GFSK": -0.17, "FM": 0.06, "16QAM": 0.2, "OFDM": 0.37}


def band(count: int, start: float = 0, seed: int = 1, late: Collection[str] = ()) -> np.ndarray:
    """The `late` signals begin at that share of it."""
    scene = Scene(count, np.random.default_rng(seed), plain=True)
    for label, centre in _CENTRES.items():
        scene.add(label, centre, 0.05, 20, (start * (label in late), 1))
    return scene.samples() + np.complex64(0.3)


def in_flowgraph(*source: gr.basic_block, realtime: bool = False, on_result: object = len) -> None:
    classifier, graph = blocks.signal_classifier(_RATE, realtime, on_result=on_result), gr.top_block()
    graph.connect(*source, classifier)
    graph.run()
    if classifier.skipped_samples:
        report("  but it skipped", f"{classifier.skipped_samples} samples")


def played(path: Path, seconds: float, paced: bool = False) -> list[gr.basic_block]:
    chain = [stock.file_source(8, str(path), True), stock.head(8, int(seconds * _RATE))]
    if paced:
        chain.append(stock.throttle(8, _RATE))
        chain[-1].set_max_noutput_items(2**14)
    return chain


def files(path: Path, samples: np.ndarray) -> None:
    for count in (2**17, 2**26):
        np.resize(samples, count).tofile(path)
        size = f"{count * 8 / 2**20:.0f} MiB"
        whole = min(run_process("-m", "gr_amcdistill", "classify", path, "--sample-rate", _RATE) for _ in range(3))
        report(f"amcdistill classify, {size}, whole process", f"{whole[0]:.2f} s, {whole[1]:.0f} MB")
        yardstick = best_seconds(partial(fft.fft, samples[: 2**17]), time.perf_counter) * (count >> 17)
        for name, work in (
            ("amc.classify", partial(amc.classify, path, _RATE)),
            ("Block", lambda: in_flowgraph(blocks.recording_source(path, sample_rate=_RATE))),
        ):
            seconds = best_seconds(work, time.perf_counter)
            report(
                f"{name}, {size}", f"{count / seconds / 1e6:.1f} MS/s", target=f"{seconds / yardstick:.0f} FFTs' time"
            )
    results = amc.classify(path, _RATE)
    shares = [sum(r["sample_count"] for r in results if r["label"] == label) / count for label in _CENTRES]
    report(
        "The least of a signal's time that was rightly named", f"{min(shares):.1%}", target=f"in {len(results)} results"
    )


def other_bands() -> None:
    """Each has other pulses, audio and OFDM. A faster radio's windows are longer, and its looks rarer."""
    for seed in (1, 101, 102, 103):
        samples = np.resize(band(2**21, seed=seed), 2**26)
        for rate in (_RATE, 20e6):
            work = partial(amc.classify, samples, rate)
            speed = len(samples) / best_seconds(work, time.perf_counter, runs=2) / 1e6
            report(
                f"Band {seed}, as from a radio at {rate / 1e6:g} MS/s",
                f"{speed:.1f} MS/s",
                target=f"{len(work())} results",
            )


def delay(path: Path, start: int, late: list[str]) -> float:
    """Until each late signal has been reported, in a stream that runs at its real rate."""
    band(3 * 2**19, start / (3 * 2**19), late=late).tofile(path)
    chain, heard = played(path, 3 * 2**19 / _RATE, paced=True), dict[str, int]()

    def note(result: dict) -> None:
        label = min(_CENTRES, key=lambda label: abs(_CENTRES[label] - result["offset_hz"] / _RATE))
        heard.setdefault(label, chain[-1].nitems_written(0))

    in_flowgraph(*chain, realtime=True, on_result=note)
    return (max(heard[label] for label in late) - start) / _RATE


def first_labels(path: Path) -> None:
    starts = (2**19 + 1000, 2**19 + 2**17, 3 * 2**18 - 20_000, 3 * 2**18 - 2000, 3 * 2**18 - 200)
    for name, groups in (("one beside four", [[label] for label in _CENTRES]), ("five at once", [list(_CENTRES)])):
        delays = 1e3 * np.array([delay(path, start, late) for start in starts for late in groups])
        figure = f"{np.median(delays):.0f}, at worst {delays.max():.0f} ms"
        report(f"From start to first label, {name}", figure, target="250 ms")


def main() -> None:
    report("amcdistill --help", f"{min(run_process('-m', 'gr_amcdistill', '--help')[0] for _ in range(3)):.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "band.cf32")
        band(2**21).tofile(path)
        if "--hour" in sys.argv:
            peaks = []

            def note(result: dict) -> None:
                if result["start_sample"] + result["sample_count"] > 600 * _RATE * (len(peaks) + 0.1):
                    peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)

            in_flowgraph(*played(path, 3600), on_result=note)
            report("Peak memory through an hour, every ten minutes", f"{peaks} MB", target="500 MB")
            return
        load = best_seconds(lambda: in_flowgraph(*played(path, 20, paced=True), realtime=True), runs=1) / 20
        report("Real time at 2.4 MS/s, the whole flowgraph", f"{load:.2f} of a core", target="0.25")
        files(path, np.fromfile(path, np.complex64))
        first_labels(path)
    other_bands()


if __name__ == "__main__":
    main()
