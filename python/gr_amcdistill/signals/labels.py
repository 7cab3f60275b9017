"""The names of the classes, their families, and the spellings that people use."""

import re
from collections.abc import Iterable, Sequence, Sized

from gr_amcdistill.errors import AmcError, check_choice
from gr_amcdistill.signals.shapes import SHAPES

NOISE, UNKNOWN = "NOISE", "UNKNOWN"

_PSK = [label for label in SHAPES if re.search("(?<!A)PSK$", label)]
_FAMILIES = {
    "PSK": " ".join([*_PSK, "OQPSK"]),
    "QAM": " ".join(label for label in SHAPES if label not in _PSK),
    "FSK": "GFSK CPFSK 4FSK",
    "AM": "DSB-AM SSB-AM",
    **{label: label for label in ("FM", "OOK", "OFDM", "CHIRP", "CW", NOISE, UNKNOWN)},
}
_FAMILY_OF = {label: name for name, labels in _FAMILIES.items() for label in labels.split()}
LABELS = tuple(_FAMILY_OF)

_SYNONYMS = {
    "BPSK": "2PSK",
    "QPSK": "4PSK 4QAM",
    "GFSK": "GMSK",
    "CPFSK": "MSK FSK 2FSK BFSK",
    "DSB-AM": "AM DSB AM-DSB",
    "SSB-AM": "SSB AM-SSB",
    "FM": "B-FM WBFM WFM NBFM NFM",
}

_PAPER = "BPSK QPSK 8PSK {} PAM4 16QAM 32QAM 64QAM 128QAM 256QAM GFSK CPFSK OQPSK FM DSB-AM SSB-AM"
LABEL_SETS = {
    # The authors' code uses APSK where their text says PSK.
    "paper": _PAPER.format("16APSK 32APSK 64APSK 128APSK 256APSK").split(),
    "paper-psk": _PAPER.format("16PSK 32PSK 64PSK 128PSK 256PSK").split(),
    "cikd": ["QPSK", "PAM4", "8QAM-CIR", "8QAM-DIA", "16QAM", "16APSK", "32QAM", "32APSK"],
}


def _spelling(text: str) -> str:
    """What is left of a name without its case, its punctuation and the place of its number."""
    return re.sub(r"[\W\d_]", "", text.upper()) + re.sub(r"\D", "", text)


_BY_SPELLING = {_spelling(name): label for label in LABELS for name in [label, *_SYNONYMS.get(label, "").split()]}


def family(label: str) -> str:
    """The family of a label. A class of the user's own naming is its own family."""
    return _FAMILY_OF.get(label, label)


def canonical_label(text: str, choices: Sequence[str] = LABELS, kind: str = "modulation") -> str:
    """The one of `choices` that `text` means: `qam16` and `16-QAM` are 16QAM."""
    if text in choices:
        return text
    return check_choice(kind, _BY_SPELLING.get(_spelling(str(text)), text), choices)


def own_or_known(text: str) -> str:
    """Our label that `text` spells, or else the text: a class of the user's own naming."""
    plain = re.fullmatch(r"[\w .-]*", text, re.ASCII)  # `π/4-QPSK` and `QPSK+` are not spellings of ours.
    return _BY_SPELLING.get(_spelling(text), text.strip()) if plain else text.strip()


def candidates(classes: str | Iterable[str] | None, known: Sequence[str]) -> Sequence[str]:
    """The labels of a model that `classes` allows. None, or nothing, allows all."""
    if classes is None or (isinstance(classes, Sized) and not len(classes)):
        return known
    return parse_labels(classes, known, "class for this model")


def parse_labels(
    names: str | Iterable[str], choices: Sequence[str] = LABELS, kind: str = "modulation"
) -> tuple[str, ...]:
    """Labels from a list or from comma-separated text. The name of a set stands for its members."""
    if not isinstance(names, Iterable):
        raise AmcError(f"a {kind} must be a name or a list of names, not {names!r}.")
    typed = [str(name).strip() for name in (names.split(",") if isinstance(names, str) else names)]
    members = [member for name in typed if name for member in LABEL_SETS.get(name.lower(), [name])]
    if not members:
        raise AmcError(f"name at least one {kind}.")
    return tuple(canonical_label(member, choices, kind) for member in members)
