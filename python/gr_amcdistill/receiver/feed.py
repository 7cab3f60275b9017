"""Feeds a receiver from a source that may not be able to wait."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import numpy as np

from gr_amcdistill.receiver.stream import Receiver, window_length
from gr_amcdistill.recordings.recording import check_sample_rate

_BACKLOG_WINDOWS = 6


class Feed:
    """Without `realtime`, each call waits for the receiver. With it none does, and what cannot be held is skipped."""

    def __init__(self, receiver: Receiver, realtime: bool) -> None:
        assert receiver.sample_rate
        self.sample_rate, self.frequency = receiver.sample_rate, receiver.frequency
        self.skipped_samples = 0
        self._receiver = receiver
        self._worker = ThreadPoolExecutor(1) if realtime else None
        self._jobs: deque[tuple[Future[None], int]] = deque()  # with the samples that each holds
        self._backlog = self._gap = self._pushed = 0

    def push(self, samples: np.ndarray) -> None:
        self._collect(wait=False)
        # Once behind, it skips until it has caught up, since scattered pieces would be of no use.
        if self._backlog > (0 if self._gap else _BACKLOG_WINDOWS * window_length(self.sample_rate)):
            self._gap += len(samples)
            self.skipped_samples += len(samples)
            return
        if self._gap:
            self.restart(self.sample_rate, self.frequency)
        self._pushed += len(samples)
        self._run(partial(self._receiver.push, samples.copy() if self._worker else samples), len(samples))

    def restart(self, sample_rate: float, frequency: float | None) -> None:
        self.sample_rate, self.frequency = check_sample_rate(sample_rate), frequency
        self._run(partial(self._receiver.restart, sample_rate, frequency, self._gap))
        self._gap = self._pushed = 0

    @property
    def lacking(self) -> int:
        """The samples to come before the receiver has anything more to do."""
        window = window_length(self.sample_rate)
        return window - self._pushed % window

    def finish(self) -> None:
        self.restart(self.sample_rate, self.frequency)
        self._collect(wait=True)

    def _run(self, job: Callable[[], None], samples: int = 0) -> None:
        if self._worker:
            self._jobs.append((self._worker.submit(job), samples))
            self._backlog += samples
        else:
            job()

    def _collect(self, wait: bool) -> None:
        while self._jobs and (wait or self._jobs[0][0].done()):
            job, samples = self._jobs.popleft()
            self._backlog -= samples
            job.result()
