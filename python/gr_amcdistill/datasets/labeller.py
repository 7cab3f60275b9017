"""Cuts a marked stream into frames and gives each its likelihood label."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gr_amcdistill.datasets.format import Batch
from gr_amcdistill.datasets.soft_labels import LinearFrames
from gr_amcdistill.datasets.tap_labels import label_with_taps
from gr_amcdistill.errors import AmcError
from gr_amcdistill.signals.marks import Marks, joined

_FROM_TRANSMITTER = ("modulation", "samples_per_symbol", "rolloff", "symbol_offset")
_FROM_CHANNEL = ("snr_db", "fading", "amplitude", "phase", "carrier_offset", "clock_offset_ppm", "clock_lateness")
_OF_EVERY_FRAME = (*_FROM_TRANSMITTER, *_FROM_CHANNEL, "signal_power")
_OF_FADED_FRAMES = ("tap_delays", "taps")

_COPIED = ("snr_db", "amplitude", "phase", "carrier_offset", "clock_offset_ppm", "samples_per_symbol", "rolloff")
PARAMETERS = np.dtype(
    [(name, "<f8") for name in (*_COPIED, "symbol_offset", "noise_variance", "signal_power")] + [("fading", "S8")]
)


class Labeller:
    """Takes a frame at each `modulation` mark."""

    truth_keys = (*_OF_EVERY_FRAME, *_OF_FADED_FRAMES)

    def __init__(self, labels: Sequence[str], frame_length: int) -> None:
        self._labels, self._length = list(labels), frame_length
        self._samples = self._twin = np.empty(0, np.complex64)
        self._start = 0  # of the held samples, in the stream
        self._next = 0  # frames that start before this are done
        self._marks: Marks = {}
        self._frames = self._impossible = 0

    def push(self, samples: np.ndarray, twin: np.ndarray | None, marks: Marks) -> Batch | None:
        """The frames that these samples complete. Nothing that is passed in is kept."""
        self._marks = joined(self._marks, {key: marks[key] for key in self.truth_keys if key in marks})
        held = len(self._samples) > 0
        stream = np.concatenate([self._samples, samples]) if held else samples
        twins = None if twin is None else np.concatenate([self._twin, twin]) if held else twin
        end = self._start + len(stream)
        starts, waiting = self._frame_starts(end)
        batch = self._labelled(stream, twins, starts) if len(starts) else None

        keep_from = waiting[0] if len(waiting) else end
        self._samples = stream[keep_from - self._start :].copy()
        self._twin = self._samples if twins is None else twins[keep_from - self._start :].copy()
        self._start = keep_from
        if batch is not None:
            self._next = starts[-1] + 1
            for key, series in self._marks.items():
                in_force = max(0, np.searchsorted(series.offsets, starts[-1], "right") - 1)
                self._marks[key] = series.where(slice(in_force, None))
        return batch

    def _frame_starts(self, end: int) -> tuple[np.ndarray, np.ndarray]:
        """Where the frames start that are complete, and those that are not yet."""
        offsets = self._marks["modulation"].offsets if "modulation" in self._marks else np.empty(0, int)
        starts = offsets[offsets >= self._next]
        measured = self._marks["signal_power"].offsets[-1] if "signal_power" in self._marks else -1
        complete = (starts + self._length <= end) & (starts <= measured)
        if not complete.any() and end - self._next > 4 * self._length:
            self._require(_OF_EVERY_FRAME)
            raise self._misaligned()
        return starts[complete], starts[~complete]

    def _require(self, keys: Sequence[str]) -> None:
        for key in keys:
            if key not in self._marks:
                block = "Transmitter" if key in _FROM_TRANSMITTER else "Channel"
                raise AmcError(f"the stream has no `{key}` tag. The labeller needs our {block} upstream.")

    def _misaligned(self) -> AmcError:
        return AmcError(f"the transmitter, the channel and the labeller must all use frame_length {self._length}.")

    def _truth(self, starts: np.ndarray) -> dict[str, np.ndarray]:
        self._require(_OF_EVERY_FRAME)
        truth = {}
        for key in _OF_EVERY_FRAME:
            offsets, values = self._marks[key]
            # The power comes at the frame's end, and the rest are in force at its start.
            at = np.searchsorted(offsets, starts + (key != "signal_power")) - (key != "signal_power")
            truth[key] = values[at]
            if at[0] < 0 or (key == "snr_db" and (offsets[at] != starts).any()):
                raise self._misaligned()
            if key == "signal_power":
                lengths = offsets[at] + 1 - starts
        if (abs(lengths * (1 + 1e-6 * truth["clock_offset_ppm"]) - self._length) > 1.5).any():
            raise self._misaligned()
        return truth

    def _labelled(self, stream: np.ndarray, twin: np.ndarray | None, starts: np.ndarray) -> Batch:
        truth = self._truth(starts)
        if strangers := set(truth["modulation"].tolist()) - set(self._labels):
            raise AmcError(f"the stream carries {min(strangers)}, which is not among the labeller's classes.")
        labels = np.array([self._labels.index(label) for label in truth["modulation"].tolist()], np.int16)

        parameters = np.empty(len(starts), PARAMETERS)
        for key in (*_COPIED, "signal_power", "fading"):
            parameters[key] = truth[key]
        step = 1 + 1e-6 * truth["clock_offset_ppm"]
        parameters["symbol_offset"] = (truth["symbol_offset"] - truth["clock_lateness"]) / step
        parameters["noise_variance"] = truth["amplitude"] ** 2 / 10 ** (truth["snr_db"] / 10)

        frames = twins = sliding_window_view(stream, self._length)[starts - self._start]
        if len(faded := np.flatnonzero(truth["fading"] != "none")):
            if twin is None:
                raise AmcError(
                    "the channel fades, so the labeller needs the channel's twin output on its second input."
                )
            twins = sliding_window_view(twin, self._length)[starts - self._start]

        soft = with_taps = np.eye(len(self._labels), dtype=np.float32)[labels]
        linear = LinearFrames(self._labels, labels, parameters)
        linear.label(soft, twins)
        # NaN upstream would poison training, and dropping the frame would break the count that resuming relies on.
        if not (np.isfinite(soft).all() and np.isfinite(frames.view(np.float32)).all()):
            raise AmcError("the stream holds NaN or infinite samples, which cannot be labelled.")
        self._check_truth(soft[np.arange(len(labels)), labels])
        if len(faded):
            self._require(_OF_FADED_FRAMES)
            delays, taps = (self._marks[key].in_force(starts[faded]) for key in _OF_FADED_FRAMES)
            with_taps = soft.copy()
            label_with_taps(with_taps, linear, frames, faded, delays, taps)
        return Batch(frames, twins, labels, soft, with_taps, parameters)

    def _check_truth(self, true_posteriors: np.ndarray) -> None:
        """If the tags describe the samples, the true class gets under one in a million about that rarely."""
        self._frames += len(true_posteriors)
        self._impossible += int((true_posteriors < 1e-6).sum())
        if self._impossible > max(2, 0.005 * self._frames):
            raise AmcError(
                "the samples do not match their tags, so the labels would be wrong. "
                "Use one channel, and let no other block change the samples before the labeller."
            )
