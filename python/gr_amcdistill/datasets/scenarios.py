"""Named recipes for labelled frames."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol

from gr_amcdistill.datasets.format import Batch, Header
from gr_amcdistill.datasets.labeller import Labeller
from gr_amcdistill.datasets.symbol_scenario import SymbolScenario
from gr_amcdistill.errors import check_choice
from gr_amcdistill.signals.channel import Channel
from gr_amcdistill.signals.transmitter import Transmitter, TransmitterSettings

_CHUNK_SAMPLES = 2**19


class Scenario(Protocol):
    def header(self, seed: int) -> Header: ...

    def batches(self, seed: int, first_frame: int = 0) -> Iterator[Batch]:
        """Endless frames. Whatever `first_frame` is, those after it are the same."""


@dataclass(frozen=True)
class LinkScenario:
    """A transmitter and a channel, which run the same as plain objects and as blocks."""

    name: str
    transmitter: dict[str, Any]
    channel: dict[str, Any]

    def header(self, seed: int) -> Header:
        settings = TransmitterSettings(**self.transmitter)
        source = {"scenario": self.name, "seed": seed}
        return Header(tuple(settings.modulations), settings.frame_length, "samples", settings.sample_rate, source)

    def batches(self, seed: int, first_frame: int = 0) -> Iterator[Batch]:
        transmitter = Transmitter(**self.transmitter, seed=seed, first_frame=first_frame)
        channel = Channel(**self.channel, seed=seed, first_frame=first_frame)
        labeller = Labeller(transmitter.settings.modulations, transmitter.settings.frame_length)
        while True:
            if batch := labeller.push(*channel.process(*transmitter.read(_CHUNK_SAMPLES))):
                yield batch


_AWGN = LinkScenario("awgn", {"modulations": "paper"}, {"snr_db": range(-6, 20, 2)})
_FADES = {"fading": "none,rician,rayleigh", "new_fade_each_frame": True}

SCENARIOS: dict[str, Scenario] = {
    "awgn": _AWGN,
    "awgn-psk": replace(_AWGN, name="awgn-psk", transmitter={"modulations": "paper-psk"}),
    "fading": replace(_AWGN, name="fading", channel=_AWGN.channel | _FADES),
    "symbols": SymbolScenario(),
}


def find_scenario(name: str) -> Scenario:
    return SCENARIOS[check_choice("scenario", name, SCENARIOS)]
