"""The capture flowgraph: transmitter, channel or light link, and labeller sink."""

import os

from gnuradio import gr

from gr_amcdistill.blocks.base import Block
from gr_amcdistill.blocks.channel import channel
from gr_amcdistill.blocks.labeller_sink import WriterSink
from gr_amcdistill.blocks.light_link import cap_modulator, cap_receiver, underwater_channel
from gr_amcdistill.blocks.transmitter import transmitter
from gr_amcdistill.datasets.capture import DEFAULT_FRAMES, open_capture
from gr_amcdistill.datasets.light_scenario import LightScenario
from gr_amcdistill.datasets.reader import Dataset, load_dataset
from gr_amcdistill.datasets.scenarios import LinkScenario, find_scenario
from gr_amcdistill.errors import AmcError
from gr_amcdistill.progress import Progress, silent
from gr_amcdistill.signals.channel_plan import ChannelSettings


def capture(
    folder: str | os.PathLike[str],
    scenario: str | os.PathLike[str] = "awgn",
    frames: int = DEFAULT_FRAMES,
    *,
    seed: int = 0,
    if_exists: str = "refuse",
    progress: Progress = silent,
) -> Dataset:
    """`amc.capture`, run as a flowgraph. It stores the same frames."""
    recipe = find_scenario(scenario)
    if not isinstance(recipe, LinkScenario | LightScenario):
        raise AmcError(f"scenario {scenario} has no flowgraph. Use `amcdistill capture`.")
    writer, first_frame = open_capture(folder, recipe, frames, seed, if_exists)
    source = transmitter(**recipe.transmitter, seed=seed, first_frame=first_frame)
    if isinstance(recipe, LinkScenario):
        path: list[Block] = [channel(**recipe.channel, seed=seed, first_frame=first_frame)]
    else:
        path = [cap_modulator(), underwater_channel(**recipe.channel, seed=seed), cap_receiver(**recipe.water)]
    sink = WriterSink(writer)
    source.set_min_output_buffer(0, sink.buffer_samples)  # No setter is waiting on it here.

    flowgraph = gr.top_block("capture")
    flowgraph.connect(source, *path, sink)
    if isinstance(recipe, LinkScenario) and any(ChannelSettings(**recipe.channel).fading):
        flowgraph.connect((path[0], 1), (sink, 1))
    flowgraph.start()
    try:
        while not sink.stopped.wait(0.1):
            progress(sink.frames_stored, frames)
    finally:
        flowgraph.stop()
        flowgraph.wait()
    for block in (source, *path, sink):
        if block.error:
            raise block.error
    return load_dataset(folder)
