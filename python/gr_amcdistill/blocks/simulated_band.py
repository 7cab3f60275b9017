from gr_amcdistill.blocks.base import Block, Buffers, complex_ports
from gr_amcdistill.errors import check_whole
from gr_amcdistill.signals.busy_band import busy_band


class simulated_band(Block):
    """Plays a crowded band round and round, in place of a radio. Its signals' widths are shares of the sample rate."""

    def __init__(self, seed: int = 0) -> None:
        super().__init__("simulated_band", None, complex_ports(1, 1))
        self._samples = busy_band(check_whole("seed", seed))

    def process(self, inputs: Buffers, outputs: Buffers) -> int:
        samples = self._samples[self.nitems_written(0) % len(self._samples) :][: len(outputs[0])]
        outputs[0][: len(samples)] = samples
        return len(samples)
