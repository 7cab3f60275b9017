"""What recorders write into a file's name. Only forms that cannot mean something else are believed."""

import re
from typing import NamedTuple

from gr_amcdistill.quantities import quantity

_NUMBER = r"\d{1,12}(?:\.\d{1,9})?(?:e\d)?"
_LEAST_RATE = 1000  # `8sps` is samples a symbol.


class Named(NamedTuple):
    frequency: float | None = None
    sample_rate: float | None = None
    datatype: str | None = None


def from_name(name: str) -> Named:
    name = name.lower()
    if found := re.search(r"gqrx_\d{8}_\d{6}_(\d{1,12})_(\d{1,12})_fc", name):
        return Named(float(found[1]), float(found[2]), "cf32_le")
    if found := re.search(r"-(\d{1,4}(?:_\d{1,9})?[kmg]?)hz-(\d{1,4}(?:_\d{1,9})?[kmg]?)sps", name):  # URH's point is _
        return Named(*(float(quantity(text.replace("_", "."))) for text in found.groups()))  # type: ignore[arg-type]
    if found := re.match(r"\d{8}t\d{6}z_(\d{1,12})_", name):  # KiwiSDR
        return Named(float(found[1]))
    if (found := re.search(rf"(?:^|_)({_NUMBER}m)_({_NUMBER}k)(?![a-z])", name)) and _is_whole(found):  # rtl_433
        return Named(float(quantity(found[1])), float(quantity(found[2])))
    frequency, rate = _only(name, "hz"), _only(name, "sps")
    rate = rate if rate and rate >= _LEAST_RATE else None
    # Alone, a figure in Hz may be a bandwidth or a rate.
    is_tuning = rate or re.search(r"^(sdr|hdsdr|baseband|hackrf)|hz_(iq|rf)", name)
    return Named(frequency if is_tuning else None, rate)


def _only(name: str, unit: str) -> float | None:
    found = list(re.finditer(rf"(?:^|(?<=[_ (-]))({_NUMBER} ?[kmg]?){unit}(?![a-z])", name))
    return float(quantity(found[0][1])) if len(found) == 1 and _is_whole(found[0]) else None


def _is_whole(found: re.Match[str]) -> bool:
    """Whether it cannot be the end of a number whose point was written as _, as in 433_92MHz."""
    return "." in found[1] or not re.search(r"(^|[_ -])[1-9]\d{0,3}_$", found.string[: found.start(1)])
