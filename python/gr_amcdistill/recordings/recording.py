"""What every file format opens as."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gr_amcdistill.errors import AmcError, check_number, warn
from gr_amcdistill.quantities import quantity

_CHUNK_SAMPLES = 2**20
_RATE_NAMES = r"fs|sr|srate|samp(le|ling)?(rate|freq(uency)?|clock)"
_INTERVAL_NAMES = r"xdelta|sampl(e|ing)(interval|period)"
_FREQUENCY_NAMES = r"fc|inputcenter|(cent(er|re)|carrier)freq(uency)?"


def check_sample_rate(rate: Any) -> float:
    return check_number("the sample rate", quantity(rate) if isinstance(rate, str) else rate, 1e-3, 1e12)


def check_frequency(frequency: Any) -> float | None:
    if frequency is None:
        return None
    return check_number("the frequency", quantity(frequency) if isinstance(frequency, str) else frequency, -1e15, 1e15)


def stated_settings(values: Mapping[str, Any]) -> tuple[float | None, float | None]:
    """The sample rate and the frequency, from named values that a program saved beside its samples."""
    rate = frequency = None
    for name, value in values.items():
        unit = re.search(r"[(\[](.*)[)\]]", name)
        key = re.sub(r"[(\[].*|[\W_]|hz$", "", name.lower())
        with suppress(AmcError):
            # Before three digits, a comma may mark thousands as well as decimals, and `quantity` refuses it.
            text = re.sub(r"(?<=\d),(?!\d{3}(?!\d))", ".", str(value).strip())
            number = float(quantity(f"{text} {unit[1] if unit else ''}"))
            if re.fullmatch(_RATE_NAMES, key):
                rate = check_sample_rate(number)
            elif re.fullmatch(_INTERVAL_NAMES, key) and number > 0:
                rate = rate or check_sample_rate(1 / number)
            elif re.fullmatch(_FREQUENCY_NAMES, key):
                frequency = check_frequency(number)
    return rate, frequency


class Capture(NamedTuple):
    """A stretch at one tuning, which lasts until the next."""

    start_sample: int
    frequency: float | None = None


@dataclass
class Recording:
    path: Path | None  # None for samples in memory
    sample_count: int
    sample_rate: float | None
    read: Callable[[int, int], np.ndarray]  # (start, count) -> complex64; a real-valued file has Q all zero
    captures: list[Capture] = field(default_factory=lambda: [Capture(0)])
    annotations: Any = ()  # SigMF's, unchecked
    offset: int = 0  # the number that those give the first sample
    member: str = ""  # of an archive
    channel: int | None = None  # where there are several
    datatype: str | None = None  # if the file is nothing but samples

    def known_sample_rate(self) -> float:
        if self.sample_rate is None:
            raise AmcError(
                f"{self.path} does not give its sample rate. Pass --sample-rate."
                if self.path
                else "give a sample_rate."
            )
        return self.sample_rate

    def chunks(self) -> Iterator[tuple[Capture | None, np.ndarray]]:
        """All the samples, in pieces of bounded size. A piece that starts a capture comes with it."""
        done = bad = first_bad = 0
        for capture, samples in self.pieces():
            with np.errstate(over="ignore", invalid="ignore"):
                suspect = not np.isfinite(samples.sum())
            if suspect and len(places := np.flatnonzero(~np.isfinite(samples))):
                first_bad, bad = first_bad if bad else done + int(places[0]), bad + len(places)
            done += len(samples)
            yield capture, samples
        if bad:
            warn(
                f"{self.path or 'the array'} has NaN or infinity in {bad:,} samples from {first_bad:,} on, "
                "which count as silence."
            )

    def pieces(self) -> Iterator[tuple[Capture | None, np.ndarray]]:
        ends = [capture.start_sample for capture in self.captures[1:]] + [self.sample_count]
        for capture, end in zip(self.captures, ends, strict=True):
            for start in range(capture.start_sample, end, _CHUNK_SAMPLES):
                begun = capture if start == capture.start_sample else None
                yield begun, self.read(start, min(_CHUNK_SAMPLES, end - start))
