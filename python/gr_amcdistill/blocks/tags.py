"""Stream tags: the truth that our blocks pass on, and the tags by which a radio marks a break."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import pmt

from gr_amcdistill.signals.marks import Marks, Series

# Radios repeat these after a retune or an overflow.
_RADIO_KEYS = ("rx_freq", "rx_rate", "rx_time")

symbol = lru_cache(maxsize=1024)(pmt.intern)


def write_marks(block: Any, marks: Marks) -> None:
    add = block.gateway.add_item_tag
    for name, (offsets, values) in marks.items():
        key, convert = symbol(name), symbol if values.dtype.kind == "U" else pmt.from_double
        for offset, value in zip(offsets.tolist(), values.tolist(), strict=True):
            add(0, offset, key, convert(value))


def read_marks(block: Any, names: Iterable[str], count: int) -> Marks:
    """The tags of these names on the next `count` input samples."""
    marks, start = {}, block.nitems_read(0)
    for name in names:
        if tags := block.get_tags_in_range(0, start, start + count, symbol(name)):
            convert = pmt.symbol_to_string if pmt.is_symbol(tags[0].value) else pmt.to_double
            marks[name] = Series(np.array([tag.offset for tag in tags]), np.array([convert(tag.value) for tag in tags]))
    return marks


def between_breaks(block: Any, samples: np.ndarray) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
    """The next input samples, cut at a radio's tags. Each piece comes with those on its first sample, as PMTs."""
    start = block.nitems_read(0)
    breaks: defaultdict[int, dict[str, Any]] = defaultdict(dict, {0: {}})
    for name in _RADIO_KEYS:
        for tag in block.get_tags_in_range(0, start, start + len(samples), symbol(name)):
            breaks[tag.offset - start][name] = tag.value
    cuts = sorted(breaks)
    return zip(map(breaks.__getitem__, cuts), np.split(samples, cuts[1:]), strict=True)
