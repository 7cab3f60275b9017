"""SigMF pairs and archives. The `sigmf` package is slow to import and can return header bytes as samples."""

import io
import json
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate, pairwise
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, Any, NamedTuple

from gr_amcdistill.errors import AmcError, check_number, check_whole, warn
from gr_amcdistill.recordings.datatypes import Datatype
from gr_amcdistill.recordings.recording import Capture, Recording, check_sample_rate
from gr_amcdistill.recordings.segments import Opener, Segments

MAX_METADATA_BYTES, MAX_MEMBERS, MAX_CHANNELS = 2**25, 10_000, 64
ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")
_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    lzma.LZMAError,
    zlib.error,
    EOFError,
    NotImplementedError,
    RuntimeError,
)


class _File(NamedTuple):
    size: int
    open: Opener


def open_sigmf(path: Path) -> list[Recording]:
    """One for each channel."""
    meta = path.with_suffix(".SIGMF-META" if path.suffix.isupper() else ".sigmf-meta")
    if not meta.is_file():
        raise AmcError(f"{path} has no {meta.name} beside it. Put that back, or pass --datatype and --sample-rate.")

    def beside(name: str) -> _File | None:
        file = meta.with_name(name)
        return _File(file.stat().st_size, partial(file.open, "rb")) if file.is_file() else None

    return _recordings(meta, meta.name, beside)


def open_archive(path: Path) -> list[Recording]:
    """Members are read where they lie, so none can be written anywhere."""
    with _undamaged(path):
        members = dict(_members(path))
    recordings = []
    # In the order of their samples, since a compressed archive is slow to read backwards.
    places = {name: place for place, name in enumerate(members)}
    metas = [name for name in members if name.suffix.lower() == ".sigmf-meta" and name.name[:2] != "._"]
    for name in sorted(metas, key=lambda name: places.get(name.with_suffix(".sigmf-data"), places[name])):
        recordings += _recordings(path, name.name, lambda other, name=name: members.get(name.with_name(other)))  # type: ignore[misc]
    if not recordings:
        raise AmcError(f"{path} holds no .sigmf-meta file.")
    return recordings


@contextmanager
def _undamaged(path: Path) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, OSError) as error:
        if getattr(error, "filename", None):
            raise
        raise AmcError(f"{path} is not an archive, or is damaged: {str(error).splitlines()[0].rstrip(':.')}.") from None


def _members(path: Path) -> Iterator[tuple[PurePosixPath, _File]]:
    archive: Any = zipfile.ZipFile(path) if path.suffix.lower() == ".zip" else tarfile.open(path)  # noqa: SIM115
    is_zip = isinstance(archive, zipfile.ZipFile)
    is_plain = not is_zip and isinstance(archive.fileobj, io.BufferedReader)
    # Kept open, since a compressed member would be unpacked from its start for each read.
    stream = cache(archive.open if is_zip else archive.extractfile)

    @contextmanager
    def opened(entry: Any) -> Iterator[IO[bytes]]:
        with _undamaged(path):
            yield stream(entry)

    held = 0
    for number, entry in enumerate(archive.infolist() if is_zip else archive):
        if number == MAX_MEMBERS:
            raise AmcError(f"{path} is over the limit of {MAX_MEMBERS:,} members.")
        if not (is_zip or entry.isreg()):
            continue
        name, size = (entry.filename, entry.file_size) if is_zip else (entry.name, entry.size)
        if name.lower().endswith(".sigmf-meta"):
            if (held := held + size) > MAX_METADATA_BYTES:
                raise AmcError(f"{path} is over the limit of {MAX_METADATA_BYTES >> 20} MiB for metadata.")
            yield PurePosixPath(name), _File(size, partial(io.BytesIO, stream(entry).read()))
        elif is_plain and entry.offset_data + size > (end := path.stat().st_size):
            warn(f"{path} is cut off in {name}. All that it has is read.")
            entry.size = end - entry.offset_data
            yield PurePosixPath(name), _File(entry.size, partial(opened, entry))
            return
        else:
            yield PurePosixPath(name), _File(size, partial(opened, entry))


def _recordings(path: Path, name: str, beside: Callable[[str], _File | None]) -> list[Recording]:
    meta = beside(name)
    assert meta
    if meta.size > MAX_METADATA_BYTES:
        raise AmcError(f"{path} is over the limit of {MAX_METADATA_BYTES >> 20} MiB for metadata.")
    with meta.open() as file:
        text = file.read()
    try:
        return _channels(path, name, json.loads(text), beside)
    except KeyError as error:
        raise AmcError(f"{path} is not valid SigMF: it has no {error}.") from None
    except AmcError as error:
        raise AmcError(f"{path}: {error}") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise AmcError(f"{path} is not valid SigMF: {error}.") from None


def _channels(path: Path, name: str, content: dict[str, Any], beside: Callable[[str], _File | None]) -> list[Recording]:
    fields = content["global"]
    stored = Datatype(fields["core:datatype"])
    channels = check_whole("core:num_channels", fields.get("core:num_channels", 1), 1, MAX_CHANNELS)
    data_name = fields.get("core:dataset") or name[:-4] + ("DATA" if name[-4:].isupper() else "data")
    if "core:dataset" in fields and (PureWindowsPath(data_name).name != data_name or data_name == ".."):
        raise AmcError(f"its core:dataset, {data_name!r}, must name a file in the same folder.")
    named = path.with_name(data_name) if "core:dataset" in fields else path
    if named.is_symlink() and named != path and named.resolve().parent != path.parent.resolve():
        raise AmcError(f"its core:dataset, {data_name}, is a link out of its folder.")
    if not (data := beside(data_name)):
        raise AmcError(f"its samples, {data_name}, are missing.")

    entries, offset = content.get("captures") or [{}], check_whole("core:offset", fields.get("core:offset", 0))
    starts = [check_whole("core:sample_start", entry.get("core:sample_start", 0)) for entry in entries]
    if starts != sorted(starts):
        raise AmcError("its captures are not in order of core:sample_start.")
    offset = offset if starts[0] >= offset else 0  # Some writers count from the file's start all the same.
    starts = [0, *(start - offset for start in starts[1:])]
    headers = accumulate(check_whole("core:header_bytes", entry.get("core:header_bytes", 0)) for entry in entries)
    end = data.size - check_whole("core:trailing_bytes", fields.get("core:trailing_bytes", 0))
    frame_bytes = channels * stored.sample_bytes
    firsts = [header + start * frame_bytes for header, start in zip(headers, starts, strict=True)]
    lengths = [*((b - a) * frame_bytes for a, b in pairwise(starts)), end]
    runs = [(first, min(length, end - first)) for first, length in zip(firsts, lengths, strict=True) if first < end]
    segments = Segments(path, stored, runs or [(0, 0)], channels, data.open)

    rate, frequencies = fields.get("core:sample_rate"), [entry.get("core:frequency") for entry in entries]
    captures = [
        Capture(start, None if frequency is None else check_number("core:frequency", frequency, -1e15, 1e15))
        for start, frequency in zip(starts, frequencies, strict=True)
        if start < segments.sample_count
    ]
    rate, notes = None if rate is None else check_sample_rate(rate), content.get("annotations") or []
    whole = Recording(path, segments.sample_count, rate, segments.read, captures, notes, offset, name)
    return [
        replace(whole, read=partial(segments.read, channel=n), channel=n if channels > 1 else None)
        for n in range(channels)
    ]
