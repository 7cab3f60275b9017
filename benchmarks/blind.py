"""The blind path through each interface, against one FFT of the same samples."""

import tempfile
import time
from functools import partial
from pathlib import Path

from gnuradio import gr
from scipy import fft
from timing import best_seconds, report, run_process

import gr_amcdistill as amc
from gr_amcdistill import blocks

_RATE = 1e6


def in_flowgraph(path: Path) -> None:
    chain, graph = (blocks.recording_source(path, sample_rate=_RATE), blocks.signal_classifier(_RATE)), gr.top_block()
    graph.connect(*chain)
    graph.run()


def main() -> None:
    report("amcdistill --help", f"{min(run_process('-m', 'gr_amcdistill', '--help')[0] for _ in range(3)):.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "signal.cf32")
        for count in (2**17, 2**25):
            transmitter = amc.Transmitter("16QAM", samples_per_symbol=9.7)
            channel = amc.Channel(10, carrier_offset_hz=1.3e5, sample_rate=_RATE)
            with path.open("wb") as file:
                for _ in range(count >> 17):
                    samples = channel.process(transmitter.read(2**17)[0]).samples
                    samples.tofile(file)
            size = f"{count * 8 / 2**20:.0f} MiB"
            whole = min(run_process("-m", "gr_amcdistill", "classify", path, "--sample-rate", _RATE) for _ in range(3))
            report(f"amcdistill classify, {size}, whole process", f"{whole[0]:.2f} s, {whole[1]:.0f} MB")
            yardstick = best_seconds(partial(fft.fft, samples), time.perf_counter) * (count >> 17)
            for name, work in (
                ("amc.classify", partial(amc.classify, path, _RATE)),
                ("Block", partial(in_flowgraph, path)),
            ):
                seconds = best_seconds(work, time.perf_counter)
                report(
                    f"{name}, {size}",
                    f"{count / seconds / 1e6:.1f} MS/s",
                    target=f"the time of {seconds / yardstick:.0f} FFTs",
                )


if __name__ == "__main__":
    main()
