"""A user's scenario, from TOML or YAML. docs/training.md describes it for users."""

import dataclasses
import json
import os
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from gr_amcdistill.errors import AmcError, check_choice, check_number
from gr_amcdistill.signals.channel_plan import ChannelSettings
from gr_amcdistill.signals.constellations import add_constellations
from gr_amcdistill.signals.draws import Uniform
from gr_amcdistill.signals.fading import Multipath
from gr_amcdistill.signals.transmitter import TransmitterSettings
from gr_amcdistill.signals.underwater import UnderwaterSettings

ENDINGS = (".toml", ".yaml", ".yml")
_MAX_BYTES, _MAX_STEPS, _MAX_DEPTH = 2**16, 10_000, 8
_SHARED = ("frame_length", "sample_rate")


def _fields(kind: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(kind)]


# The labels rest on the transmitter's unit power, and the seed is the capture's.
_SECTIONS = {
    name: [key for key in _fields(kind) if key not in (*_SHARED, "seed", "input_power")]
    for name, kind in (
        ("transmitter", TransmitterSettings),
        ("channel", ChannelSettings),
        ("underwater", UnderwaterSettings),
    )
}


def read_table(path: Path) -> Any:
    """The file's content as plain values."""
    from ruamel import yaml

    with path.open("rb") as file:
        content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise AmcError("it is over the limit of 64 KiB for a scenario.")
    try:
        text = content.decode("utf-8-sig")
        if path.suffix.lower() == ".toml":
            return tomllib.loads(text)
        loader = yaml.YAML(typ="safe", pure=True)
        depth = 0
        for event in loader.parse(text):  # Either of these can make a small file take hours.
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if isinstance(event, yaml.AliasEvent):
                raise AmcError("it has a YAML alias (*). Write the value out.")
            if depth > _MAX_DEPTH:
                raise AmcError("its lists and tables nest deeper than any scenario's.")
        return json.loads(json.dumps(loader.load(text)))  # YAML has more types than a dataset's header can keep.
    except UnicodeDecodeError:
        raise AmcError("it is not UTF-8 text. Save it as UTF-8.") from None
    except yaml.error.MarkedYAMLError as error:
        raise AmcError(f"{error.problem} (at line {error.problem_mark.line + 1}).") from None
    except AmcError:
        raise
    except Exception as error:  # The parsers' errors share no narrower base.
        raise AmcError(f"it cannot be read: {str(error).partition(os.linesep)[0]}.") from None


def link_settings(table: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any] | None]:
    """The arguments that a table gives to the transmitter, the channel, and the underwater link if it has one."""
    if not table:
        raise AmcError("it is empty.")
    top = _keyed("the scenario", table, [*_SECTIONS, *_SHARED, "constellations"])
    add_constellations({"table": table})
    shared = {key: top[key] for key in _SHARED if key in top}
    transmitter, channel, underwater = (
        shared | {key: _value(key, value) for key, value in _keyed(name, top.get(name, {}), keys).items()}
        for name, keys in _SECTIONS.items()
    )
    if "underwater" in top and (stray := next((key for key in ("channel", "sample_rate") if key in top), None)):
        raise AmcError(f"a scenario with an underwater table takes no {stray}.")
    return transmitter, channel, underwater if "underwater" in top else None


def _keyed(name: str, table: Any, keys: Collection[str]) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise AmcError(f"{name} must be a table of keys and values, such as {', '.join(list(keys)[:2])}.")
    homes = {key: f"under {section}" for section, known in _SECTIONS.items() for key in known}
    homes |= dict.fromkeys(_SHARED, "at the top, before the tables")
    for key in table:
        if key not in keys and key in homes:
            raise AmcError(f"{key} belongs {homes[key]}.")
    checked = {check_choice(f"key in {name}:", key, keys): value for key, value in table.items()}
    if len(checked) < len(table):
        raise AmcError(f"{name} has the same key twice.")
    return checked


def _value(key: str, value: Any) -> Any:
    if key == "fading":
        return [_profile(entry) for entry in value] if isinstance(value, list) else _profile(value)
    if key == "new_fade_each_frame" and not isinstance(value, bool):
        raise AmcError(f"{key} must be true or false, not {value!r}.")
    if not isinstance(value, dict):
        return value
    span = _keyed(key, value, ("from", "to", "step"))
    low = check_number(f"`from` in {key}", span.get("from"), -1e12, 1e12)
    high = check_number(f"`to` in {key}", span.get("to"), low, 1e12)
    if "step" not in span:
        return Uniform(low, high)
    step = check_number(f"`step` in {key}", span["step"], max((high - low) / _MAX_STEPS, 1e-9), 1e12)
    return np.arange(low, high + step * 1e-6, step).round(9).tolist()


def _profile(entry: Any) -> Any:
    return Multipath(**_keyed("fading", entry, _fields(Multipath))) if isinstance(entry, dict) else entry
