"""What GNU Radio's File Meta Sink writes: runs of samples, each with a header in the file or in one beside it.

The headers are serialised PMT dictionaries. They are read here so that this needs no GNU Radio.
"""

import re
import struct
from pathlib import Path
from typing import IO, Any

from gr_amcdistill.errors import AmcError, check_whole, warn
from gr_amcdistill.recordings.datatypes import Datatype
from gr_amcdistill.recordings.recording import Capture, Recording, check_frequency, check_sample_rate
from gr_amcdistill.recordings.segments import MAX_SEGMENTS, Segments

_MAX_HEADER_BYTES = 2**20
_KINDS = {0: "i8", 1: "i16", 2: "i32", 5: "f32", 6: "f64"}
_CONSTANTS = {0: True, 1: False, 6: None}
_NUMBERS = {3: ">i", 4: ">d", 5: ">16s", 11: ">Q", 13: ">q"}
_SYMBOL, _PAIRS, _SEQUENCES, _UNIFORM = 2, (7, 9), (8, 12), 10
_ITEM_BYTES = (1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16)  # in each kind of uniform vector


def header_file(path: Path) -> Path | None:
    """The file that holds its headers, if it has any."""
    for candidate in (path, Path(f"{path}.hdr")):
        if candidate.is_file():
            with candidate.open("rb") as file:
                if re.match(rb"[\x07\x09]\x07\x02\x00(\x04strt|\x05bytes|\x07version|\x07rx_rate)", file.read(12)):
                    return candidate
    return None


def open_file_meta(path: Path, headers: Path) -> Recording:
    data = path.with_suffix("") if path.suffix.lower() == ".hdr" else path
    if not data.is_file():
        raise AmcError(f"{path} is a header, and its samples, {data.name}, are missing.")
    try:
        with headers.open("rb") as file:
            return _recording(data, file, attached=headers == data)
    except AmcError as error:
        raise AmcError(f"{headers}: {error}") from None
    except (struct.error, KeyError, IndexError, TypeError, ValueError, RecursionError):
        raise AmcError(f"{headers} has a damaged File Meta Sink header.") from None


def _recording(data: Path, file: IO[bytes], attached: bool) -> Recording:
    size, first = data.stat().st_size, _header(file)
    stored = Datatype(("c" if first["cplx"] else "r") + _KINDS[first["type"]])
    header, runs, captures = first, list[tuple[int, int]](), list[Capture]()
    samples, stamped, due = 0, 0.0, 0.0
    while len(runs) < MAX_SEGMENTS:
        if any(header[key] != first[key] for key in ("rx_rate", "type", "cplx")):
            raise AmcError(f"its rate or type changes at sample {samples:,}. Split it there.")
        place = file.tell() if attached else sum(runs[-1]) if runs else 0
        length, time = min(check_whole("bytes", header["bytes"]), size - place), sum(header["rx_time"])
        frequency = check_frequency(header.get("rx_freq"))
        # Every tag starts a header, which then repeats the time of the one before.
        jumped = time != stamped and abs(time - due) > 1e-5 + 2 / first["rx_rate"]
        if not captures or jumped or frequency != captures[-1].frequency:
            captures.append(Capture(samples, frequency))
        if length < header["bytes"]:
            warn(f"{data} is shorter than its headers say. All that it has is read.")
        if attached:
            file.seek(place + length)
        try:
            after = _header(file)
        except (struct.error, KeyError, IndexError, TypeError, ValueError):
            # A header's length is filled in only when its run ends.
            if place + length < size:
                warn(f"{data} was not closed properly, as after a crash. All that it has is read.")
            segments = Segments(data, stored, [*runs, (place, size - place if not length or not attached else length)])
            captures = [capture for capture in captures if capture.start_sample < segments.sample_count]
            return Recording(data, segments.sample_count, check_sample_rate(first["rx_rate"]), segments.read, captures)
        runs.append((place, length))
        samples += length // stored.sample_bytes
        header, stamped, due = (
            after,
            time,
            (due if runs[1:] and time == stamped else time)
            + length / stored.sample_bytes / check_sample_rate(first["rx_rate"]),
        )
    raise AmcError(f"it is over the limit of {MAX_SEGMENTS:,} headers.")


def _header(file: IO[bytes]) -> dict[str, Any]:
    """With its extra dictionary. The file is left at their end."""
    start, fields = file.tell(), _dictionary(file)
    end = start + check_whole("strt", fields["strt"], file.tell() - start, _MAX_HEADER_BYTES)
    extra = _dictionary(file) if file.tell() < end else {}
    file.seek(end)
    check_sample_rate(fields["rx_rate"])
    return extra | fields


def _dictionary(file: IO[bytes]) -> dict[str, Any]:
    fields, rest = {}, _value(file)
    while rest:
        (key, value), rest = rest
        fields[key] = value
    return fields


def _value(file: IO[bytes]) -> Any:
    def take(layout: str) -> Any:
        return struct.unpack(layout, file.read(struct.calcsize(layout)))[0]

    kind = take("B")
    if kind in _NUMBERS:
        return take(_NUMBERS[kind])
    if kind == _SYMBOL:
        return take(f"{take('>H')}s").decode(errors="replace")
    if kind in _PAIRS:
        return _value(file), _value(file)
    if kind in _SEQUENCES:
        return [_value(file) for _ in range(min(take(">I"), _MAX_HEADER_BYTES))]
    if kind == _UNIFORM:
        item_bytes, count, padding = _ITEM_BYTES[take("B")], take(">I"), take("B")
        return file.seek(item_bytes * count + padding, 1)
    return _CONSTANTS[kind]
