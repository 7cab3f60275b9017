import os
import time
from itertools import pairwise

import pmt
from gnuradio import blocks as stock
from gnuradio import gr

from gr_amcdistill.attacks.injector import Injected, Injector
from gr_amcdistill.blocks.base import Block, Buffers, complex_ports
from gr_amcdistill.blocks.tags import breaks, read_marks, symbol
from gr_amcdistill.signals.marks import split
from gr_amcdistill.signals.power import DEFAULT_SPR_DB, check_spr

_RATIO = pmt.intern("ratio")
_SHORTEST_WAIT, _LONGEST_WAIT = 2e-5, 5e-3  # seconds


class perturbation_injector(gr.hier_block2):
    """Adds an attack on `model` to a stream, `spr_db` below its signal, on the frames that a classifier would cut.

    It publishes the ratio that it really produced on `ratio`. It is a test instrument for a receive chain.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = "paper-awgn",
        attack: str = "universal",
        spr_db: float = DEFAULT_SPR_DB,
        enabled: bool = True,
        *,
        seed: int = 0,
    ) -> None:
        self._injector = Injector(model, attack, spr_db, enabled, seed)
        stream = gr.io_signature(1, 1, gr.sizeof_gr_complex)
        super().__init__("amcdistill_perturbation_injector", stream, stream)
        self._lookout = stock.null_sink(gr.sizeof_gr_complex)
        self._stage = _Stage(self._injector, self._lookout)
        self.message_port_register_hier_out("ratio")
        self.connect(self, self._stage, self)
        self.connect(self, self._lookout)
        self.msg_connect(self._stage, "ratio", self, "ratio")

    @property
    def error(self) -> Exception | None:
        return self._stage.error

    def achieved_spr_db(self) -> float | None:
        """The ratio over all that was perturbed since a setting last changed, or None if nothing was."""
        return self._stage.total.spr_db

    def set_spr_db(self, spr_db: float) -> None:
        self._change("spr_db", check_spr(spr_db))

    def set_enabled(self, enabled: bool) -> None:
        self._change("enabled", bool(enabled))

    def set_attack(self, attack: str) -> None:
        self._change("attack", self._injector.prepared(attack))

    def set_min_output_buffer(self, samples: int) -> None:
        """GNU Radio's own would not reach the block inside."""
        self._stage.buffer_samples = max(self._stage.buffer_samples, samples)
        self._stage.ask_for_large_buffers()

    def _change(self, name: str, value: object) -> None:
        with self._stage.guard:
            setattr(self._injector, name, value)
            self._stage.total = Injected()


class _Stage(Block):
    """Leaves an unfinished frame in its input until more comes, or until `lookout` shows that no more will.

    GNU Radio does not tell a block that its input has ended. But a sink on the same stream has finished by then.
    """

    def __init__(self, injector: Injector, lookout: gr.basic_block) -> None:
        self.buffer_samples = max(self.buffer_samples, 4 * injector.frame_length)
        super().__init__("perturbation_injector", complex_ports(1, 1), complex_ports(1, 1), injector.frame_length)
        self.set_tag_propagation_policy(gr.TPP_ONE_TO_ONE)
        self.message_port_register_out(_RATIO)
        self._injector, self._lookout = injector, lookout
        self._wait = _SHORTEST_WAIT
        self.total = Injected()

    def begin_again(self) -> None:
        self._injector.forget()

    def process(self, inputs: Buffers, outputs: Buffers) -> int:
        injector, start = self._injector, self.nitems_read(0)
        count = min(len(inputs[0]), len(outputs[0]))
        cuts = sorted(breaks(self, count))
        last = cuts[-1] if cuts else 0
        done = count - (count - last) % injector.frame_length
        if not done and self._lookout.detail().done() and self._lookout.nitems_read(0) == start + count:
            done = count
        if not done:
            time.sleep(self._wait)
            self._wait = min(2 * self._wait, _LONGEST_WAIT)
            return 0

        self._wait, marks = _SHORTEST_WAIT, read_marks(self, injector.truth_keys, done)
        signal = perturbation = 0.0
        for first, end in pairwise(sorted({0, *cuts, done})):
            if first in cuts:
                injector.forget()
            own, marks = split(marks, start + end)
            added = injector.perturb(inputs[0][first:end], start + first, own, outputs[0][first:end])
            signal, perturbation = signal + added.signal, perturbation + added.perturbation
        self.total = Injected(self.total.signal + signal, self.total.perturbation + perturbation)
        if (ratio := Injected(signal, perturbation).spr_db) is not None:
            self._publish(start, done, ratio)
        self.consume_each(done)
        return done

    def _publish(self, start: int, count: int, spr_db: float) -> None:
        message = pmt.dict_add(pmt.make_dict(), symbol("spr_db"), pmt.from_double(spr_db))
        message = pmt.dict_add(message, symbol("sample_count"), pmt.from_long(count))
        self.gateway.message_port_pub(_RATIO, pmt.dict_add(message, symbol("start_sample"), pmt.from_long(start)))
