"""Captures a scenario without GNU Radio. `blocks.capture` gives the same frames from a flowgraph."""

import os

from gr_amcdistill.datasets.format import HEADER_NAME, Header, Part
from gr_amcdistill.datasets.reader import Dataset, load_dataset
from gr_amcdistill.datasets.scenarios import Scenario, find_scenario
from gr_amcdistill.datasets.writer import DatasetWriter
from gr_amcdistill.errors import AmcError, check_whole
from gr_amcdistill.files import user_path
from gr_amcdistill.progress import Progress, silent

DEFAULT_FRAMES = 120_000
# Captures take seeds below this one, so that evaluation's default never meets a training frame.
EVALUATION_SEED = 2**32


def open_capture(
    folder: str | os.PathLike[str],
    scenario: Scenario,
    frames: int,
    seed: int,
    if_exists: str,
    part: tuple[int, int] | None = None,
) -> tuple[DatasetWriter, int]:
    """A writer, and the frame at which the scenario should start."""
    header = scenario.header(check_whole("seed", seed, 0, EVALUATION_SEED - 1))
    before = 0
    if part is not None:
        if (user_path(folder) / HEADER_NAME).exists():
            raise AmcError(f"{folder} already holds a whole dataset. Choose another folder for the parts.")
        header.part = _share(header, check_whole("frames", frames, 1), *part)
        folder, before, frames = user_path(folder) / header.part.folder_name, *header.part[2:]
    writer = DatasetWriter(folder, header, if_exists, frames)
    # One frame fills the channel's memory, and the next is compared with the last one stored.
    writer.next_frame = max(-before, writer.stored - 2) if scenario.seekable else -before
    return writer, before + writer.next_frame


def _share(header: Header, frames: int, number: int, parts: int) -> Part:
    """Whole shards, as evenly as they go."""
    shards = -(-frames // header.shard_frames)
    parts = check_whole(f"the number of parts, for shards of {header.shard_frames:,} frames,", parts, 1, shards)
    number = check_whole("the part", number, 1, parts)
    first, end = (min(frames, shards * n // parts * header.shard_frames) for n in (number - 1, number))
    return Part(number, parts, first, end - first)


def capture(
    folder: str | os.PathLike[str],
    scenario: str | os.PathLike[str] | Scenario = "awgn",
    frames: int = DEFAULT_FRAMES,
    *,
    seed: int = 0,
    if_exists: str = "refuse",
    part: tuple[int, int] | None = None,
    progress: Progress = silent,
) -> Dataset:
    """Fills `folder` with `frames` labelled frames. `if_exists` is "refuse", "resume" or "overwrite".

    `part=(2, 4)` makes only the second quarter of the shards, in a folder of their own inside `folder`.
    """
    recipe = find_scenario(scenario)
    writer, first_frame = open_capture(folder, recipe, frames, seed, if_exists, part)
    with writer:
        batches = recipe.batches(int(seed), first_frame)
        while not writer.full:
            writer.add(next(batches))
            progress(writer.stored, writer.limit or frames)
    return load_dataset(writer.folder)
