"""How every benchmark times its work and prints its line."""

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


# A process inherits its parent's peak memory, so a small one stands between.
_LAUNCHER = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"""


def run_process(*arguments: object) -> tuple[float, float]:
    """Runs Python with these arguments. Returns its wall time in seconds, and its peak memory in MB."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    seconds, megabytes = map(float, subprocess.check_output(command).split())
    return seconds, megabytes
