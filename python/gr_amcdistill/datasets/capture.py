"""Captures a scenario without GNU Radio. `blocks.capture` gives the same frames from a flowgraph."""

import os

from gr_amcdistill.datasets.reader import Dataset, load_dataset
from gr_amcdistill.datasets.scenarios import Scenario, find_scenario
from gr_amcdistill.datasets.writer import DatasetWriter
from gr_amcdistill.errors import check_whole
from gr_amcdistill.progress import Progress, silent

DEFAULT_FRAMES = 120_000
# Captures take seeds below this one, so that evaluation's default never meets a training frame.
EVALUATION_SEED = 2**32


def open_capture(
    folder: str | os.PathLike[str], scenario: Scenario, frames: int, seed: int, if_exists: str
) -> DatasetWriter:
    """A writer whose `next_frame` is where the scenario should start."""
    header = scenario.header(check_whole("seed", seed, 0, EVALUATION_SEED - 1))
    writer = DatasetWriter(folder, header, if_exists, frames)
    # One frame fills the channel's memory, and the next is compared with the last one stored.
    writer.next_frame = max(0, writer.stored - 2)
    return writer


def capture(
    folder: str | os.PathLike[str],
    scenario: str = "awgn",
    frames: int = DEFAULT_FRAMES,
    *,
    seed: int = 0,
    if_exists: str = "refuse",
    progress: Progress = silent,
) -> Dataset:
    """Fills `folder` with `frames` labelled frames. `if_exists` is "refuse", "resume" or "overwrite"."""
    recipe = find_scenario(scenario)
    with open_capture(folder, recipe, frames, seed, if_exists) as writer:
        batches = recipe.batches(int(seed), writer.next_frame)
        while not writer.full:
            writer.add(next(batches))
            progress(writer.stored, frames)
    return load_dataset(folder)
