"""Numbers as people type them."""

import re
from decimal import Decimal

from gr_amcdistill.errors import AmcError

_PREFIXES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}


def quantity(text: str) -> int | float:
    """2400000, 2,400,000, 2.4e6, 2400k, 2.4M and 2.4 MHz are one number."""
    plain = text.lower().replace("_", "")
    if re.fullmatch(r"\s*\d{1,3}(,\d{3}){2,}\D*", plain):  # One comma alone may be a decimal one.
        plain = plain.replace(",", "")
    pattern = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?)\s*([kmg]?)\s*(?:hz|sps|sa?/s)?\s*"
    if len(plain) > 64 or not (match := re.fullmatch(pattern, plain)):
        raise AmcError(f"{text!r} is not a number such as 2400000, 2.4e6 or 2.4M.")
    number = Decimal(match[1]) * _PREFIXES[match[2]]
    return int(number) if number == int(number) and abs(number) < 2**63 else float(number)
