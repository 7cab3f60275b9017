"""Writing a file so that a kill or a full disk leaves the old one, or the whole new one."""

import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from gr_amcdistill.errors import AmcError


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` expanded, as GNU Radio Companion does not."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises on an unknown user)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    except OSError as error:
        error.filename = error.filename or (error.strerror and str(path))  # A full disk names no file.
        raise
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def locked(folder: Path, job: str) -> Iterator[None]:
    """Keeps other processes' jobs out of a folder."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise AmcError(f"another {job} is writing to {folder}.") from None
        yield
    finally:
        os.close(descriptor)


def check_writable(path: Path, overwrite: bool) -> Path:
    """`path` with `~` expanded and its folder made, so that a long job does not fail at its end."""
    path = user_path(path)
    if path.is_dir():
        raise AmcError(f"{path} is a folder. Name a file.")
    if path.exists() and not overwrite:
        raise AmcError(f"{path} already exists. Choose another name, or overwrite it.")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise AmcError(f"cannot write to {path.parent}.")
    return path


def entries(folder: Path) -> list[Path]:
    """In the order that people expect, with 200mV before 1000mV, and without what systems hide there."""

    def naturally(path: Path) -> list[tuple[str, float]]:
        return [(text, float(number or 0)) for text, number in re.findall(r"(\D*)(\d+(?:\.\d+)?)?", path.name)]

    return sorted((path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))), key=naturally)
