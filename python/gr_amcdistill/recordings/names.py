"""What recorders write into a file's name. Only forms that cannot mean something else are believed."""

import re
from decimal import Decimal
from typing import NamedTuple

_NUMBER = r"(\d+(?:[.,]\d+)?)"
_PREFIXES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}


class Named(NamedTuple):
    frequency: float | None = None
    sample_rate: float | None = None
    datatype: str | None = None


def from_name(name: str) -> Named:
    name = name.lower()
    if found := re.search(r"gqrx_\d{8}_\d{6}_(\d+)_(\d+)_fc", name):
        return Named(float(found[1]), float(found[2]), "cf32_le")
    if found := re.search(rf"(?:^|_){_NUMBER}m_{_NUMBER}k(?![a-z])", name):  # rtl_433
        return Named(_scaled(found[1], "m"), _scaled(found[2], "k"))
    if found := re.search(r"-(\d+(?:_\d+)?)([kmg]?)hz-(\d+(?:_\d+)?)([kmg]?)sps", name):  # URH's point is _
        return Named(_scaled(found[1], found[2]), _scaled(found[3], found[4]))
    if found := re.match(r"\d{8}t\d{6}z_(\d+)_", name):  # KiwiSDR
        return Named(float(found[1]))
    # A second figure in Hz may be a bandwidth or a rate, and one after digits and _ may be a fraction.
    frequencies, rates = (
        re.findall(
            rf"(?<![\d.,])(?<![_ -]\d_)(?<![_ -]\d\d_)(?<![_ -]\d\d\d_)(?<!^\d_){_NUMBER} ?([kmg]?){unit}(?![a-z])",
            name,
        )
        for unit in ("hz", "sps")
    )
    is_tuning = len(frequencies) == 1 and (bool(rates) or re.search(r"^(sdr|hdsdr|baseband|hackrf)|hz_(iq|rf)", name))
    return Named(_scaled(*frequencies[0]) if is_tuning else None, _scaled(*rates[0]) if len(rates) == 1 else None)


def _scaled(number: str, prefix: str) -> float:
    return float(Decimal(re.sub("[_,]", ".", number)) * _PREFIXES[prefix])
