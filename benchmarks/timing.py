"""How every benchmark times its work and prints its line."""

import os
import subprocess
import sys
import time
from collections.abc import Callable


def best_seconds(work: Callable[[], object], clock: Callable[[], float] = time.process_time, runs: int = 3) -> float:
    """The quickest of a few runs. By default it counts processor time, over all threads."""
    seconds = []
    for _ in range(runs):
        start = clock()
        work()
        seconds.append(clock() - start)
    return min(seconds)


def report(name: str, figure: str, ratio: float | None = None, target: str = "") -> None:
    print(f"  {name:<52}{figure:>24}{f'{ratio:.1f}x' if ratio else '':>9}  {target}".rstrip(), flush=True)


def run_process(*arguments: object) -> tuple[float, float]:
    """Runs Python with these arguments. Returns its wall time in seconds, and its peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{process.args!r} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024
