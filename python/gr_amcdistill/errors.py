"""The error that bad input raises, and the checks that raise it."""

import difflib
import numbers
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any


class AmcError(ValueError):
    """Bad input. The message is one line that names the cause and, where there is one, the fix."""


class AmcWarning(UserWarning):
    """Input that is damaged, but was used as far as it is good."""


def warn(message: str) -> None:
    warnings.warn(message, AmcWarning, stacklevel=2)


def check_number(name: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not low <= value <= high:  # type: ignore[operator]
        raise AmcError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
    return float(value)


def check_whole(name: str, value: Any, low: int = 0, high: int = 2**63 - 1) -> int:
    """`value` as an int. Whole floats pass, since 1e6 is how people type a million."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not low <= value <= high or value % 1:  # type: ignore[operator]
        span = f"of at least {low}" if high == 2**63 - 1 else f"from {low:,} to {high:,}"
        raise AmcError(f"{name} must be a whole number {span}, not {value!r}.")
    return int(value)  # type: ignore[call-overload]


def check_choice(kind: str, value: Any, choices: Iterable[str]) -> str:
    """The choice that `value` names, in any letter case."""
    known = {choice.casefold(): choice for choice in choices}
    typed = str(value).strip().casefold()
    if typed in known:
        return known[typed]
    nearest = difflib.get_close_matches(typed, known, n=1)
    hint = f"Did you mean {known[nearest[0]]}?" if nearest else f"Choose from {', '.join(known.values())}."
    raise AmcError(f"unknown {kind} {value!r}. {hint}")


def one_line(error: Exception) -> str:
    cause = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else error
    return " ".join(f"error: {cause}".splitlines())


def plain_warnings() -> None:
    """Ours are for users, who have no use for the line of source that raised them."""
    usual = warnings.formatwarning

    def formatted(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> str:
        return f"warning: {message}\n" if category is AmcWarning else usual(message, category, *place, **more)

    warnings.formatwarning = formatted


@contextmanager
def one_line_errors() -> Iterator[None]:
    """For a program's top level: bad input ends it with one line and a non-zero status."""
    plain_warnings()
    try:
        yield
    except KeyboardInterrupt:
        print("\nStopped.", file=sys.stderr)
        raise SystemExit(130) from None
    except BrokenPipeError:
        raise
    except (AmcError, OSError) as error:
        raise SystemExit(one_line(error)) from None
