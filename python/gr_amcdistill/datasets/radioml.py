"""DeepSig's RadioML files as datasets: 2016's pickle and 2018's HDF5."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gr_amcdistill.datasets.format import Batch, Header
from gr_amcdistill.datasets.reader import Dataset
from gr_amcdistill.errors import AmcError
from gr_amcdistill.recordings.hdf5 import top_arrays
from gr_amcdistill.signals.labels import own_or_known

# The published correction. The classes.txt beside the file is in another order than its labels.
_CLASSES_2018 = (
    "OOK 4ASK 8ASK BPSK QPSK 8PSK 16PSK 32PSK 16APSK 32APSK 64APSK 128APSK 16QAM 32QAM 64QAM 128QAM 256QAM "
    "AM-SSB-WC AM-SSB-SC AM-DSB-WC AM-DSB-SC FM GMSK OQPSK"
)
_HELD_OUT = 0.2
_SHARD_FRAMES = 4096
_PARAMETERS = np.dtype([("snr_db", "<f8"), ("signal_power", "<f8")])


class _Source(NamedTuple):
    names: list[str]
    labels: np.ndarray
    snr_db: np.ndarray
    pairs: Callable[[np.ndarray], np.ndarray]  # ascending rows -> [rows, frame_length, 2]


class _Rows(Dataset):
    """Some rows of a file, in a given order."""

    faded = False

    def __init__(self, path: Path, source: _Source, rows: np.ndarray) -> None:
        self.folder, self._source, self._rows = path, source, rows
        self.header = Header(tuple(map(own_or_known, source.names)), source.pairs(rows[:1]).shape[1])
        self.labels, self.frame_length = self.header.labels, self.header.frame_length
        self.shard_edges = np.append(np.arange(0, len(rows), _SHARD_FRAMES), len(rows))
        self.true_labels = source.labels[rows].astype(np.int16)
        self.posteriors = np.eye(len(self.labels), dtype=np.float32)[self.true_labels]
        self.parameters = np.empty(len(rows), _PARAMETERS)
        # Its frames are all scaled alike, and its SNRs are not true ones. So an attack is sized by the mean power.
        self.parameters["signal_power"] = np.mean(abs(self.frames(np.arange(min(256, len(rows))))) ** 2)
        self.parameters["snr_db"] = source.snr_db[rows]

    def frames(self, rows: np.ndarray, twins: bool = False) -> np.ndarray:
        wanted, places = np.unique(self._rows[rows], return_inverse=True)
        try:
            return np.ascontiguousarray(self._source.pairs(wanted), np.float32).view(np.complex64)[places, :, 0]
        except OSError as error:
            raise AmcError(f"{self.folder} is damaged: {error}") from None

    def shard(self, number: int) -> Batch:
        rows = np.arange(*self.shard_edges[number : number + 2])
        frames, soft = self.frames(rows), self.posteriors[rows]
        return Batch(frames, frames, self.true_labels[rows], soft, soft, self.parameters[rows])


def open_radioml(path: Path) -> Dataset:
    """Four fifths of it. The same fifth is `held_out` each time, and is what evaluation scores."""
    source = _from_2018(path) if path.suffix.lower() in (".hdf5", ".h5") else _from_2016(path)
    if len(source.labels) < 10:
        raise AmcError(f"{path} holds fewer than ten frames.")
    # The files are sorted by class and SNR. This generator's draws are fixed for ever, and so is the split.
    order = np.random.RandomState(0).permutation(len(source.labels))
    testing, learning = np.split(order, [round(_HELD_OUT * len(order))])
    dataset = _Rows(path, source, learning)
    dataset.held_out = _Rows(path, source, testing)
    return dataset


def _from_2018(path: Path) -> _Source:
    arrays, names = top_arrays(path), _CLASSES_2018.split()
    x, y, z = (arrays.get(name) for name in "XYZ")
    if (
        x is None
        or y is None
        or z is None
        or x.shape[2:] != (2,)
        or (y.shape, z.size) != ((len(x), len(names)), len(x))
    ):
        raise AmcError(f"{path} is not RadioML 2018, which has X [n, 1024, 2], one-hot Y [n, 24], and Z [n, 1].")
    labels = [y[first : first + 2**16].argmax(axis=1) for first in range(0, len(y), 2**16)]
    # One row at a time, as HDF5's selection of scattered rows takes quadratic time.
    return _Source(
        names,
        np.concatenate([np.empty(0, int), *labels]),
        np.ravel(z),
        lambda rows: np.array([x[row] for row in rows.tolist()]),
    )


class _Inert:
    """Stands in for NumPy's array and dtype, and only keeps what it is given."""

    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.split(".")[0] == "numpy" and name in ("_reconstruct", "_frombuffer", "ndarray", "dtype"):
            return _Inert
        if (module, name) == ("_codecs", "encode"):  # how Python 3 writes bytes for Python 2
            return lambda text, encoding: text.encode("latin-1")
        raise pickle.UnpicklingError(f"it holds {module}.{name}, and only arrays are admitted")


def _from_2016(path: Path) -> _Source:
    try:
        with path.open("rb") as file:
            content = _ArraysOnly(file, encoding="bytes").load()
        keys = sorted(content)
        groups = [_array(content.pop(key)) for key in keys]
        spelled = [name.decode() if isinstance(name, bytes) else str(name) for name, _ in keys]
        names, counts = list(dict.fromkeys(spelled)), [len(group) for group in groups]
        labels, snr_db = np.repeat([[names.index(name) for name in spelled], [int(snr) for _, snr in keys]], counts, 1)
        if len({group.shape[1:] for group in groups}) != 1 or groups[0].shape[1:-1] != (2,):
            raise ValueError("its arrays are not all [n, 2, 128]")
    except OSError:
        raise
    except Exception as error:  # A damaged pickle fails in many ways.
        raise AmcError(f"{path} is not a dataset's folder, or RadioML 2016's pickle: {error}.") from None
    edges = np.cumsum([0, *counts])

    def pairs(rows: np.ndarray) -> np.ndarray:
        numbers = np.searchsorted(edges, rows, "right") - 1
        return np.array([groups[n][row].T for n, row in zip(numbers, rows - edges[numbers], strict=True)])

    return _Source(names, labels, snr_db, pairs)


def _array(stored: _Inert) -> np.ndarray:
    if stored.state is None:
        content, dtype, shape, order = stored.arguments[:4]
    else:
        _, shape, dtype, by_columns, content = stored.state
        order = "F" if by_columns else "C"
    kind, byte_order = (
        text.decode() if isinstance(text, bytes) else text for text in (dtype.arguments[0], dtype.state[1])
    )
    if kind not in ("f4", "f8"):
        raise ValueError("its arrays are not of floats")
    return np.frombuffer(content, byte_order + kind).reshape(shape, order=order)
