"""Runs a reproduction's jobs on every core. Each leaves its result in a file, so a stopped run resumes."""

import json
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gr_amcdistill.errors import AmcError, check_whole
from gr_amcdistill.files import locked, replacing, user_path
from gr_amcdistill.progress import Progress
from gr_amcdistill.training.device import has_gpu, limit_threads

Figures = dict[str, Any]
# Left to itself, the C library hands each step's large tensors back to the kernel, which must clear them again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**30), "MALLOC_TRIM_THRESHOLD_": str(2**30)}


def check_processes(processes: int | None) -> int:
    usual = 1 if has_gpu() else min(len(os.sched_getaffinity(0)), 8)
    return check_whole("processes", usual if processes is None else processes, 1, 256)


@contextmanager
def claimed(folder: str | os.PathLike[str], protocol: Mapping[str, Any]) -> Iterator[Path]:
    """The folder, locked. Results of different protocols must not meet in one table."""
    path = user_path(folder)
    path.mkdir(parents=True, exist_ok=True)
    with locked(path, "reproduction"):
        if not (path / "protocol.json").exists():
            if any(not entry.name.startswith(".") for entry in path.iterdir()):
                raise AmcError(f"{path} holds other files. Choose another folder.")
            _write(path / "protocol.json", protocol)
        saved = read_figures(path / "protocol.json")
        for name, value in protocol.items():
            if saved.get(name) != value:
                raise AmcError(f"{path} holds a run with {name} {saved.get(name)}, not {value}. Choose another folder.")
        yield path


def read_figures(path: Path) -> Figures:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise AmcError(f"{path} is damaged. Move it away to make it again.") from None


def run_jobs(
    jobs: Mapping[Path, Callable[[], Figures]], processes: int, progress: Progress, report: Callable[[Figures], Any]
) -> None:
    """Runs each job whose file does not exist yet, and writes its figures there."""
    waiting = [path for path in jobs if not path.exists()]
    # Small networks gain more from a core each than from sharing them all.
    processes = max(1, min(processes, len(waiting)))
    progress(len(jobs) - len(waiting), len(jobs))
    with _workers(processes, max(1, len(os.sched_getaffinity(0)) // processes)) as pool:
        runs = as_completed([pool.submit(_run, path, jobs[path]) for path in waiting])
        for done, run in enumerate(runs, len(jobs) - len(waiting) + 1):
            report(run.result())
            progress(done, len(jobs))


def _write(path: Path, figures: Mapping[str, Any]) -> None:
    with replacing(path) as file:
        file.write(json.dumps(figures).encode())


def _run(path: Path, job: Callable[[], Figures]) -> Figures:
    start = time.process_time()
    figures = job() | {"cpu_seconds": round(time.process_time() - start)}
    _write(path, figures)
    return figures


@contextmanager
def _workers(processes: int, threads: int) -> Iterator[Executor]:
    others = set(multiprocessing.active_children())
    os.environ.update(_KEEP_MEMORY | dict(os.environ))
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _start_worker, (threads,)) as pool:
        try:
            yield pool
        except BaseException as error:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            if isinstance(error, BrokenExecutor):
                raise AmcError("a worker was killed, perhaps for memory. Resume with fewer --processes.") from None
            raise


def _start_worker(threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends its workers.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    limit_threads(threads)


def _end_with_parent() -> None:
    """A parent that is killed cannot end its workers, which would go on writing beside a resumed run."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
