"""Capturing scenario `awgn`, labelled and written: the whole process's wall time and peak memory."""

import os
import shutil
import tempfile
import time
from pathlib import Path

from timing import best_seconds, report, run_process

_FLOWGRAPH = "import sys; from gr_amcdistill import blocks; blocks.capture(sys.argv[1], 'awgn', int(sys.argv[2]))"
_PAPER_FRAMES = 260_000


def write_plainly(path: Path, frames: int) -> None:
    """What the disk alone takes for as many bytes."""
    block = os.urandom(8 * 1024 * 1000)
    with path.open("wb") as file:
        file.writelines([block] * (frames // 1000))
        os.fsync(file.fileno())
    path.unlink()


def main() -> None:
    Path("runs").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir="runs") as scratch:
        folder = Path(scratch, "dataset")
        disk = best_seconds(lambda: write_plainly(folder, _PAPER_FRAMES), time.perf_counter, runs=1)
        report("Writing as many bytes as 260,000 frames", f"{disk:.1f} s")
        for name, arguments, frames in (
            ("Flowgraph", ["-c", _FLOWGRAPH, folder], _PAPER_FRAMES // 10),
            ("Flowgraph", ["-c", _FLOWGRAPH, folder], _PAPER_FRAMES),
            ("amcdistill capture", ["-m", "gr_amcdistill", "capture", folder, "--frames"], _PAPER_FRAMES),
        ):
            seconds, megabytes = run_process(*arguments, frames)
            shutil.rmtree(folder)
            target = "target 25 s, 1 GB" if (name, frames) == ("Flowgraph", _PAPER_FRAMES) else ""
            report(f"{name}, {frames:,} frames", f"{seconds:.1f} s, {megabytes:.0f} MB", target=target)


if __name__ == "__main__":
    main()
