"""For the scripts that GNU Radio Companion writes, whose top level is not ours."""

import atexit
import os
import sys
from functools import cache
from types import TracebackType

from gr_amcdistill.blocks.base import errors_logged
from gr_amcdistill.errors import AmcError, plain_warnings


@cache
def end_plainly_on_error() -> None:
    """A bad parameter then prints one line, and a block's error gives a non-zero status."""
    usual = sys.excepthook

    def report(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        if isinstance(error, AmcError):
            print(f"error: {error}", file=sys.stderr)
        else:
            usual(kind, error, traceback)

    sys.excepthook = report
    plain_warnings()
    atexit.register(_fail_if_a_block_did)


def _fail_if_a_block_did() -> None:
    if errors_logged:
        sys.stdout.flush()
        os._exit(1)  # the only way to set the status this late
