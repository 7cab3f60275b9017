"""Named recipes for labelled frames."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol

from gr_amcdistill.datasets.format import Batch, Header
from gr_amcdistill.datasets.labeller import Labeller
from gr_amcdistill.datasets.light_scenario import LightScenario
from gr_amcdistill.datasets.live_scenario import LiveScenario
from gr_amcdistill.datasets.scenario_file import ENDINGS, link_settings, read_table
from gr_amcdistill.datasets.symbol_scenario import SymbolScenario
from gr_amcdistill.errors import AmcError, check_choice
from gr_amcdistill.files import user_path
from gr_amcdistill.signals.channel import Channel
from gr_amcdistill.signals.channel_plan import ChannelSettings
from gr_amcdistill.signals.transmitter import Transmitter, TransmitterSettings

_CHUNK_SAMPLES = 2**19


class Scenario(Protocol):
    @property
    def seekable(self) -> bool:
        """Whether it can start part-way through."""

    def header(self, seed: int) -> Header: ...

    def batches(self, seed: int, first_frame: int = 0) -> Iterator[Batch]:
        """Endless frames. If it is seekable, those after `first_frame` are the same whatever that is."""


@dataclass(frozen=True)
class LinkScenario:
    """A transmitter and a channel, which run the same as plain objects and as blocks."""

    name: str
    transmitter: dict[str, Any]
    channel: dict[str, Any]
    table: dict[str, Any] | None = None  # the user's file, so that a dataset or a model needs it no more

    @property
    def seekable(self) -> bool:
        return not TransmitterSettings(**self.transmitter).steady

    def header(self, seed: int) -> Header:
        settings = TransmitterSettings(**self.transmitter)
        source = {"scenario": self.name, "seed": seed} | ({"table": self.table} if self.table else {})
        labels = tuple(dict.fromkeys(settings.modulations))
        return Header(labels, settings.frame_length, "samples", settings.sample_rate, source)

    def batches(self, seed: int, first_frame: int = 0) -> Iterator[Batch]:
        transmitter = Transmitter(**self.transmitter, seed=seed, first_frame=first_frame)
        channel = Channel(**self.channel, seed=seed, first_frame=first_frame)
        labeller = Labeller(self.header(seed).labels, transmitter.settings.frame_length)
        while True:
            if batch := labeller.push(*channel.process(*transmitter.read(_CHUNK_SAMPLES))):
                yield batch


_AWGN = LinkScenario("awgn", {"modulations": "paper"}, {"snr_db": range(-6, 20, 2)})
_PULSES = {"samples_per_symbol": (2, 4, 8, 16), "rolloff": (0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45)}
_FADES = {"fading": "none,rician,rayleigh", "new_fade_each_frame": True}

SCENARIOS: dict[str, Scenario] = {
    "awgn": _AWGN,
    "awgn-psk": replace(_AWGN, name="awgn-psk", transmitter={"modulations": "paper-psk"}),
    "varied": replace(_AWGN, name="varied", transmitter=_AWGN.transmitter | _PULSES),
    "fading": replace(_AWGN, name="fading", channel=_AWGN.channel | _FADES),
    "live": LiveScenario(),
    "symbols": SymbolScenario(),
    "uvlc": LightScenario.changed("uvlc", {}, {}, None),
}


def find_scenario(scenario: str | os.PathLike[str] | Scenario) -> Scenario:
    """By its name, or from a user's file."""
    if not isinstance(scenario, str | os.PathLike):
        return scenario
    path = user_path(scenario)
    if path.suffix.lower() not in ENDINGS:
        if path.suffix:
            raise AmcError(f"a scenario file's name must end in {', '.join(ENDINGS)}, and {path} does not.")
        return SCENARIOS[check_choice("scenario", scenario, SCENARIOS)]
    try:
        return _from_table(path.stem, read_table(path))
    except ValueError as error:
        raise AmcError(f"{path}: {error}") from None


def scenario_of(source: dict[str, Any]) -> Scenario:
    """The one that made a dataset, from the `source` that it and its models keep."""
    name = source["scenario"]
    return (
        _from_table(name, source["table"])
        if "table" in source
        else SCENARIOS[check_choice("scenario", name, SCENARIOS)]
    )


def _from_table(name: str, table: Any) -> Scenario:
    """What the table leaves out is as in `awgn`, or with an `underwater` table as in `uvlc`."""
    transmitter, channel, underwater = link_settings(table)
    if underwater is not None:
        return LightScenario.changed(name, transmitter, underwater, table)
    scenario = LinkScenario(
        name, _AWGN.transmitter | transmitter, _AWGN.channel | {"new_fade_each_frame": True} | channel, table
    )
    TransmitterSettings(**scenario.transmitter)
    ChannelSettings(**scenario.channel)
    return scenario
