"""Stream tags: the truth that our blocks pass on, and the tags by which a radio marks a break."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import pmt

from gr_amcdistill.errors import AmcError
from gr_amcdistill.recordings.recording import check_frequency, check_sample_rate
from gr_amcdistill.signals.marks import Marks, Series, one_a_row

# Radios repeat these after a retune or an overflow.
_RADIO_KEYS = ("rx_freq", "rx_rate", "rx_time")

symbol = lru_cache(maxsize=1024)(pmt.intern)


def _vector(values: np.ndarray) -> Any:
    return (pmt.init_c32vector if values.dtype.kind == "c" else pmt.init_s32vector)(len(values), values.tolist())


_TO_PMT: dict[str, Callable[[Any], Any]] = {"U": symbol, "O": _vector}


def _from_pmts(name: str, values: list[Any]) -> np.ndarray:
    if elements := {"taps": pmt.c32vector_elements, "tap_delays": pmt.s32vector_elements}.get(name):
        return one_a_row([np.array(elements(value)) for value in values])
    return np.array(list(map(pmt.symbol_to_string if name in ("modulation", "fading") else pmt.to_double, values)))


def write_marks(block: Any, marks: Marks) -> None:
    add = block.gateway.add_item_tag
    for name, (offsets, values) in marks.items():
        key, convert = symbol(name), _TO_PMT.get(values.dtype.kind, pmt.from_double)
        for offset, value in zip(offsets.tolist(), values.tolist(), strict=True):
            add(0, offset, key, convert(value))


def read_marks(block: Any, names: Iterable[str], count: int) -> Marks:
    """The tags of these names on the next `count` input samples."""
    marks, start = {}, block.nitems_read(0)
    for name in names:
        if tags := block.get_tags_in_range(0, start, start + count, symbol(name)):
            try:
                marks[name] = Series(
                    np.array([tag.offset for tag in tags]), _from_pmts(name, [tag.value for tag in tags])
                )
            except (ValueError, TypeError, RuntimeError):
                raise AmcError(f"the stream's `{name}` tags are not of the type that our blocks give them.") from None
    return marks


def breaks(block: Any, count: int) -> dict[int, dict[str, Any]]:
    """A radio's tags on the next `count` input samples, as PMTs, by their place among those."""
    start = block.nitems_read(0)
    found: dict[int, dict[str, Any]] = {}
    for name in _RADIO_KEYS:
        for tag in block.get_tags_in_range(0, start, start + count, symbol(name)):
            found.setdefault(tag.offset - start, {})[name] = tag.value
    return found


def tuning(tags: dict[str, Any], sample_rate: float, frequency: float | None) -> tuple[float, float | None]:
    """The rate and the frequency after a break with these tags."""
    numbers = {name: pmt.to_python(value) for name, value in tags.items() if name != "rx_time"}
    return check_sample_rate(numbers.get("rx_rate", sample_rate)), check_frequency(numbers.get("rx_freq", frequency))


def signal_result(message: Any) -> dict[str, Any]:
    result = pmt.to_python(message)
    if not isinstance(result, dict) or "id" not in result:
        raise AmcError("its `results` must come from the signal classifier.")
    return result


def between_breaks(block: Any, samples: np.ndarray) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
    """The next input samples, cut at a radio's tags. Each piece comes with those on its first sample."""
    tags: dict[int, dict[str, Any]] = {0: {}} | breaks(block, len(samples))
    cuts = sorted(tags)
    return zip(map(tags.__getitem__, cuts), np.split(samples, cuts[1:]), strict=True)
