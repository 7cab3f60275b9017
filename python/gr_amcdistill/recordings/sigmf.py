"""SigMF pairs. The `sigmf` package is slow to import and can return header bytes as samples, so this reads them."""

import json
from bisect import bisect_right
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from gr_amcdistill.errors import AmcError, check_number, check_whole
from gr_amcdistill.recordings.datatypes import Datatype
from gr_amcdistill.recordings.recording import Capture, Recording, check_sample_rate

MAX_METADATA_BYTES = 2**28


def open_sigmf(path: Path) -> Recording:
    meta = _partner(path, ".sigmf-meta")
    if not meta.is_file():
        raise AmcError(f"{path} has no {meta.name} beside it. Put that back, or pass --datatype and --sample-rate.")
    if meta.stat().st_size > MAX_METADATA_BYTES:
        raise AmcError(f"{meta} is over the limit of 256 MiB for metadata.")
    try:
        return _recording(meta, json.loads(meta.read_bytes()))
    except KeyError as error:
        raise AmcError(f"{meta} is not valid SigMF: it has no {error}.") from None
    except AmcError as error:
        raise AmcError(f"{meta}: {error}") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise AmcError(f"{meta} is not valid SigMF: {error}.") from None


def _partner(path: Path, suffix: str) -> Path:
    return path.with_suffix(suffix.upper() if path.suffix.isupper() else suffix)


def _recording(meta: Path, content: dict[str, Any]) -> Recording:
    fields = content["global"]
    stored = Datatype(fields["core:datatype"])
    if (channels := fields.get("core:num_channels", 1)) != 1:
        raise AmcError(f"it has {channels} channels, and only one can be read.")
    data = (
        meta.parent / Path(fields["core:dataset"]).name if "core:dataset" in fields else _partner(meta, ".sigmf-data")
    )
    if not data.is_file():
        raise AmcError(f"its samples, {data.name}, are missing.")

    entries = content.get("captures") or [{}]
    starts = [check_whole("core:sample_start", entry.get("core:sample_start", 0)) for entry in entries]
    if starts != sorted(starts):
        raise AmcError("its captures are not in order of core:sample_start.")
    starts[0] = 0
    headers = list(accumulate(check_whole("core:header_bytes", entry.get("core:header_bytes", 0)) for entry in entries))
    trailer = check_whole("core:trailing_bytes", fields.get("core:trailing_bytes", 0))
    sample_count = max(0, data.stat().st_size - headers[-1] - trailer) // stored.sample_bytes

    def read(start: int, count: int) -> np.ndarray:
        first, last = bisect_right(starts, start), bisect_right(starts, start + count - 1)
        pieces = pairwise([start, *starts[first:last], start + count])
        return np.concatenate(
            [
                stored.read(data, header + low * stored.sample_bytes, high - low)
                for header, (low, high) in zip(headers[first - 1 : last], pieces, strict=True)
            ]
        )

    rate, frequencies = fields.get("core:sample_rate"), [entry.get("core:frequency") for entry in entries]
    captures = [
        Capture(start, None if frequency is None else check_number("core:frequency", frequency, -1e15, 1e15))
        for start, frequency in zip(starts, frequencies, strict=True)
        if start < sample_count
    ]
    return Recording(meta, sample_count, None if rate is None else check_sample_rate(rate), read, captures)
