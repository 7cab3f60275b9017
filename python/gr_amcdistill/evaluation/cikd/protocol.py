"""What the CIKD reproduction trains, and on how much."""

from typing import Any, NamedTuple

from gr_amcdistill.signals.underwater import VOLTAGES_MV


class Protocol(NamedTuple):
    voltages: list[int] = list(VOLTAGES_MV)  # noqa: RUF012 (never changed, and JSON gives a list back)
    images: int = 600  # of each format at each voltage: six tenths to train and validate, and four to test
    epochs: int = 6

    @property
    def training_frames(self) -> int:
        return 8 * (self.images * 6 // 10)

    @property
    def test_frames(self) -> int:
        return 8 * self.images - self.training_frames

    def nearest(self, voltages: tuple[int, ...]) -> list[int]:
        """Those of this run that stand in for the voltages of one of the paper's figures."""
        return sorted({min(self.voltages, key=lambda own: abs(own - voltage)) for voltage in voltages})


class Recipe(NamedTuple):
    network: str
    loss: str = "ST"
    options: dict[str, Any] = {}  # noqa: RUF012


# Every student is tried at each of these rates, and validation picks one.
LEARNING_RATES = (3e-4, 1e-3, 3e-3, 1e-2)
TEACHER_RATES, TEACHER_EPOCHS = (3e-4, 1e-3, 3e-3), 3

STUDENTS = {
    "Whole image": Recipe("student", options={"radius": None}),
    "Masked": Recipe("student"),
    "KD": Recipe("student", "KD"),
    "ILKD": Recipe("student", "ILKD"),
    "ILKD + KL": Recipe("student", "ILKD_KL"),
    "CIKD": Recipe("student", "CIKD"),
}

_ONE_FROM_ZERO = {"experts": 1, "start": "zero"}
LIKELIHOOD = "The likelihood itself, with an expert a voltage"
# One model for all voltages. KD's teacher here is the likelihood.
POOLED = {
    "The paper's student": Recipe("student"),
    "with counts": Recipe("student", options={"counts": True}),
    "on 24 x 24 pixels, without a mask": Recipe("lookup", options=_ONE_FROM_ZERO),
    "that, with a soft mask": Recipe("lookup", options=_ONE_FROM_ZERO | {"radius": 0.4, "edge": 0.02}),
    "that, taught by the likelihood": Recipe("lookup", "KD", _ONE_FROM_ZERO),
    "that, started from the likelihood": Recipe("lookup", options={"experts": 1}),
    "that, with four experts": Recipe("lookup"),
}

NOISES = (1e-4, 3e-4, 1e-3, 3e-3, 1e-2)
# The voltages of the paper's figures.
SWEPT_MV, CONFUSED_MV, PICTURED_MV, TIMED_MV = (100, 700, 1200), (100, 500, 800, 1100), (100,), (800,)
PICTURED = ("KD", "ILKD", "CIKD")
