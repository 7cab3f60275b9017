"""Each reader, against NumPy's reading of the same samples as bare cf32, or as text; and a dataset's."""

import json
import tarfile
import tempfile
import time
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import soundfile
from gnuradio import blocks as stock
from gnuradio import gr
from scipy.io import savemat
from timing import best_seconds, report

import gr_amcdistill as amc
from gr_amcdistill import blocks


def written(folder: Path, samples: np.ndarray) -> list[Path]:
    pairs = samples.view(np.float32).reshape(-1, 2)
    samples.tofile(folder / "a.sigmf-data")
    (folder / "a.sigmf-meta").write_text(json.dumps({"global": {"core:datatype": "cf32_le"}}))
    with tarfile.open(folder / "b.sigmf", "w") as archive:
        for path in folder.glob("a.sigmf-*"):
            archive.add(path, path.name)
    (128 * pairs + 128).astype("u1").tofile(folder / "a.cu8")
    for subtype in ("PCM_16", "PCM_24"):
        soundfile.write(folder / f"{subtype}.wav", pairs, 48000, subtype)
    np.save(folder / "a.npy", samples)
    savemat(folder / "v5.mat", {"x": samples})
    with h5py.File(folder / "v73.mat", "w", userblock_size=512) as file:
        file["x"] = samples.view([("real", "f4"), ("imag", "f4")])[None]
    with (folder / "v73.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3".ljust(124) + b"\x00\x02IM")
    chain = (
        stock.file_source(8, str(folder / "a.sigmf-data")),
        stock.file_meta_sink(8, str(folder / "meta.dat"), 1, 1, stock.GR_FILE_FLOAT),
    )
    (graph := gr.top_block()).connect(*chain)
    graph.run()
    chain[1].close()
    return [path for path in sorted(folder.iterdir()) if path.suffix != ".sigmf-data"]


def read(path: Path) -> None:
    for _ in amc.open_recording(path).chunks():
        pass


def played(source: gr.basic_block) -> None:
    (graph := gr.top_block()).connect(source, stock.null_sink(8))
    graph.run()


def main() -> None:
    gr.logging().set_default_level(gr.log_levels.warn)
    samples = np.random.default_rng(0).uniform(-0.9, 0.9, 2**24).astype(np.float32).view(np.complex64)
    with tempfile.TemporaryDirectory() as large, tempfile.TemporaryDirectory() as small:
        paths, tiny = written(Path(large), samples), written(Path(small), samples[:4096])
        bare = Path(large, "a.sigmf-data")
        baseline = best_seconds(partial(np.fromfile, bare, np.complex64))
        for path, little in zip(paths, tiny, strict=True):
            seconds, least = (best_seconds(partial(read, each)) for each in (path, little))
            report(
                path.name, f"{len(samples) / seconds / 1e6:.0f} MS/s", baseline / seconds, f"tiny: {1e3 * least:.1f} ms"
            )
        np.savetxt(text := Path(large, "a.csv"), samples[: 2**19].view(np.float32).reshape(-1, 2), "%.6f", ",")
        seconds, plain = best_seconds(partial(read, text)), best_seconds(partial(np.loadtxt, text, delimiter=","))
        report("a.csv, against np.loadtxt", f"{2**19 / seconds / 1e6:.1f} MS/s", plain / seconds)
        seconds = best_seconds(lambda: played(blocks.recording_source(bare, sample_rate=1)))
        plain = best_seconds(lambda: played(stock.file_source(8, str(bare))))
        report("Recording source, against File Source", f"{len(samples) / seconds / 1e6:.0f} MS/s", plain / seconds)

        for frames in (2_000, 100_000):
            folder = amc.capture(Path(small, str(frames)), frames=frames).folder
            opening, dataset = (
                best_seconds(partial(amc.load_dataset, folder), time.perf_counter),
                amc.load_dataset(folder),
            )
            rows = np.sort(np.random.default_rng(0).integers(min(frames, 65_536), size=(100, 128)))
            seconds = best_seconds(lambda dataset=dataset, rows=rows: [dataset.frames(batch) for batch in rows])
            report(
                f"A dataset of {frames:,} frames, at random",
                f"{rows.size / seconds:,.0f} frames/s",
                target=f"opens in {1e3 * opening:.0f} ms",
            )


if __name__ == "__main__":
    main()
