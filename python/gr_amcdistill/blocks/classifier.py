import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import pmt

from gr_amcdistill.blocks.base import RESULTS, Block, Buffers, complex_ports
from gr_amcdistill.blocks.frame_messages import FrameMessages
from gr_amcdistill.blocks.tags import between_breaks, symbol
from gr_amcdistill.errors import AmcError
from gr_amcdistill.inference.classifier import Classifier
from gr_amcdistill.inference.framer import Framer


class classifier(Block):
    """Runs an ONNX model on each frame of a stream, and publishes a dictionary on `results` for each `pool` frames.

    `probability_stream` adds an output of float32 [K] for each, which is all zeros where there is no label.
    `synchronised` states that a stream with a radio's tags has known timing, phase and gain all the same.
    `labels`, `normalisation` and `frame_length` are for a model from elsewhere.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = "paper-awgn",
        classes: str | Iterable[str] | None = None,
        *,
        pool: int = 1,
        probability_stream: bool = False,
        synchronised: bool = False,
        threads: int = 1,
        provider: str = "CPU",
        labels: str | Iterable[str] | None = None,
        normalisation: str | None = None,
        frame_length: int | None = None,
    ) -> None:
        loaded = Classifier(
            model,
            classes,
            threads=threads,
            provider=provider,
            labels=labels,
            normalisation=normalisation,
            frame_length=frame_length,
        )
        outputs = [(np.float32, (len(loaded.labels),))] if probability_stream else None
        super().__init__("classifier", complex_ports(1, 1), outputs)
        self.labels, self.frame_length = loaded.labels, loaded.frame_length
        self._classifier, self._framer = loaded, Framer(loaded, pool)
        self._refuses_radio = loaded.info.synchronised and not synchronised
        self._messages = FrameMessages(self.labels, pmt.make_dict())
        self.message_port_register_out(RESULTS)

    def set_classes(self, classes: str | Iterable[str] | None) -> None:
        with self.guard:
            self._classifier.set_classes(classes)

    def set_pool(self, pool: int) -> None:
        with self.guard:
            self._framer.set_pool(pool)

    def begin_again(self) -> None:
        self._framer = Framer(self._classifier, self._framer.pool)
        self._messages = FrameMessages(self.labels, pmt.make_dict())

    def process(self, inputs: Buffers, outputs: Buffers) -> int:
        samples = inputs[0][: self._framer.samples_for(len(outputs[0]))] if outputs else inputs[0]
        written = 0
        for tags, piece in between_breaks(self, samples):
            if tags:
                self._retune(tags)
            starts, probabilities = self._framer.push(piece)
            if not pmt.is_null(self.gateway.message_subscribers(RESULTS)):
                publish = self.gateway.message_port_pub
                for message in self._messages(starts, probabilities):
                    publish(RESULTS, message)
            if outputs:
                outputs[0][written : written + len(starts)] = np.fmax(probabilities, 0)
                written += len(starts)
        self.consume_each(len(samples))
        return written

    def _retune(self, tags: dict[str, Any]) -> None:
        if self._refuses_radio:
            raise AmcError(
                f"{self._classifier.path.name} knows only frames of known timing, phase and gain, and this stream has "
                "a radio's tags. Use the signal classifier, or set synchronised=True if the stream really is."
            )
        self._framer.restart()
        if "rx_time" in tags:
            tags["rx_time_sample"] = pmt.from_uint64(self._framer.position)
        radio = self._messages.radio
        for name, value in tags.items():
            radio = pmt.dict_add(radio, symbol(name), value)
        self._messages = FrameMessages(self.labels, radio)
