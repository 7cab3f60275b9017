"""Scenario `uvlc`: the symbols that come out of the simulated underwater light link."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gr_amcdistill.datasets.format import Batch, Header
from gr_amcdistill.datasets.symbol_labeller import SymbolLabeller
from gr_amcdistill.errors import AmcError
from gr_amcdistill.signals.cap import SAMPLES_PER_SYMBOL, CapModulator
from gr_amcdistill.signals.cap_receiver import CapReceiver
from gr_amcdistill.signals.marks import Series
from gr_amcdistill.signals.transmitter import Transmitter, TransmitterSettings
from gr_amcdistill.signals.underwater import (
    SYMBOLS_PER_FRAME,
    VOLTAGES_MV,
    WATER,
    UnderwaterChannel,
    UnderwaterSettings,
)

_CHUNK_SYMBOLS = 2**13


@dataclass(frozen=True)
class LightScenario:
    """Its parts run the same as plain objects and as blocks."""

    name: str
    transmitter: dict[str, Any]
    channel: dict[str, Any]
    table: dict[str, Any] | None = None  # the user's file, so that a dataset or a model needs it no more
    seekable = False

    @classmethod
    def changed(cls, name: str, transmitter: dict[str, Any], channel: dict[str, Any], table: Any) -> "LightScenario":
        """What is left out is as in `uvlc`."""
        usual = {"modulations": "cikd", "samples_per_symbol": 1, "frame_length": SYMBOLS_PER_FRAME}
        scenario = cls(name, usual | transmitter, {"voltage_mv": VOLTAGES_MV} | channel, table)
        if TransmitterSettings(**scenario.transmitter).samples_per_symbol != 1:
            raise AmcError("the underwater link shapes its own pulses, so samples_per_symbol must be 1.")
        UnderwaterSettings(**scenario.channel)
        return scenario

    @property
    def water(self) -> dict[str, Any]:
        """What the receiver needs to train on the same link."""
        return {key: self.channel[key] for key in WATER if key in self.channel}

    def header(self, seed: int) -> Header:
        settings = TransmitterSettings(**self.transmitter)
        source = {"scenario": self.name, "seed": seed, "about": "a simulated underwater light link"}
        source |= {"table": self.table} if self.table else {}
        return Header(tuple(dict.fromkeys(settings.modulations)), settings.frame_length, "symbols", None, source)

    def batches(self, seed: int, first_frame: int = 0) -> Iterator[Batch]:
        header, transmitter = self.header(seed), Transmitter(**self.transmitter, seed=seed)
        modulator, channel = CapModulator(), UnderwaterChannel(**self.channel, seed=seed)
        receiver, labeller = CapReceiver(**self.water), SymbolLabeller(header.labels, header.frame_length)
        while True:
            symbols, marks = transmitter.read(_CHUNK_SYMBOLS)
            samples, drive = channel.process(modulator.process(symbols))
            marks |= {key: Series(at // SAMPLES_PER_SYMBOL, values) for key, (at, values) in drive.items()}
            if batch := labeller.push(receiver.process(samples), None, marks):
                yield batch
