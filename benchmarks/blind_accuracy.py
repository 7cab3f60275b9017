"""How often the blind path is right: by class and SNR, on waveforms that it never learned, and under the injector."""

import sys
from collections.abc import Callable

import numpy as np
from scipy import signal

import gr_amcdistill as amc
from gr_amcdistill.attacks.injector import Injector
from gr_amcdistill.datasets.capture import EVALUATION_SEED
from gr_amcdistill.recordings.recording import Recording
from gr_amcdistill.signals.draws import generator
from gr_amcdistill.signals.emitters import EMITTERS
from gr_amcdistill.signals.filters import phasor
from gr_amcdistill.signals.impairments import log_uniform, white_noise
from gr_amcdistill.signals.labels import family
from gr_amcdistill.signals.modulators import Shape
from gr_amcdistill.signals.others import shaped
from gr_amcdistill.signals.scene import Scene, converted, receiver_response

_COUNT, _SNRS = 2**15, (0, 5, 10, 15, 25)
_CLASSES = "BPSK QPSK 8PSK 16PSK OQPSK PAM4 16QAM 32QAM 64QAM 128QAM 256QAM 16APSK 32APSK 64APSK 128APSK 256APSK"
_CLASSES += " GFSK CPFSK 4FSK FM DSB-AM SSB-AM OOK OFDM CHIRP CW"
Rng = np.random.Generator


def verdict(samples: np.ndarray, centre: float) -> dict:
    """The result that covers most near the signal."""
    near = [r for r in amc.classify(samples, 1e6) if abs(r["offset_hz"] / 1e6 - centre) < 0.15]
    nothing = {"label": "", "family": "", "confidence": 0}
    return max(near, key=lambda result: result["sample_count"] * result["bandwidth_hz"] ** 0.5, default=nothing)


def marked(result: dict, label: str) -> tuple[bool, bool, bool, bool]:
    """Right label, right family, sure, and sure but wrong."""
    sure = result["confidence"] >= 0.9 and result["label"] != "UNKNOWN"
    return result["label"] == label, result["family"] == family(label), sure, sure and result["label"] != label


def impaired(label: str, snr_db: float, trial: int) -> tuple[np.ndarray, float]:
    rng = generator(EVALUATION_SEED, label, trial)
    scene, centre = Scene(_COUNT, rng), rng.choice([-1, 1]) * rng.uniform(0.03, 0.3)
    scene.add(label, centre, log_uniform(rng, 0.06, 0.25), snr_db)
    return converted(scene.samples(receiver_response(_COUNT, None, rng)), rng), centre


def by_class(trials: int) -> None:
    print("| Class |", " | ".join(f"{snr_db} dB" for snr_db in _SNRS), f"|\n|{'---|' * (1 + len(_SNRS))}")
    totals = np.zeros((len(_SNRS), 4))
    for label in _CLASSES.split():
        said = [[verdict(*impaired(label, snr_db, trial)) for trial in range(trials)] for snr_db in _SNRS]
        marks = [[marked(result, label) for result in row] for row in said]
        totals += (shares := 100 * np.mean(marks, axis=1)) / len(_CLASSES.split())
        print(f"| {label} |", " | ".join(f"{row[0]:.0f} ({row[1]:.0f})" for row in shares), "|", flush=True)
    print("| All |", " | ".join(f"{row[0]:.0f} ({row[1]:.0f})" for row in totals), "|")
    for name, column in (("Named at 0.9 or more", 2), ("and wrongly", 3)):
        print(f"| {name} |", " | ".join(f"{row[column]:.1f}" for row in totals), "|")


def _low_pass(samples: np.ndarray, width: float) -> np.ndarray:
    return signal.fftconvolve(samples, signal.firwin(255, width), "same")


def _sent(points: np.ndarray, rng: Rng, spacing: float = 0) -> np.ndarray:
    spacing = spacing or rng.uniform(5, 14)
    return shaped(rng.choice(points, int(_COUNT / spacing) + 2), Shape(spacing, 0.35, 1, "mixed"))[:_COUNT]


def _several(number: int, rng: Rng) -> np.ndarray:
    parts = [
        _sent(amc.constellation(rng.choice(["BPSK", "QPSK", "16QAM"])), rng, rng.uniform(7, 10)) for _ in range(number)
    ]
    return sum(np.roll(part, rng.integers(9)) * phasor(rng.normal(0, 0.01) * np.arange(_COUNT)) for part in parts)


def _comb(rng: Rng) -> np.ndarray:
    tones = np.linspace(-0.5, 0.5, rng.integers(4, 24))[:, None] * rng.uniform(0.05, 0.25)
    return phasor(tones * np.arange(_COUNT) + rng.random(tones.shape)).sum(axis=0)


def _chaos(rng: Rng) -> np.ndarray:
    """Ikeda's map, as symbols."""
    points = [complex(rng.random(), rng.random()) / 2]
    while len(points) < _COUNT // 8 + 2:
        points.append(1 + 0.9 * points[-1] * np.exp(0.4j - 6j / (1 + abs(points[-1]) ** 2)))
    return shaped(np.array(points) - np.mean(points), Shape(8, 0.35, 1, "mixed"))[:_COUNT]


_LATTICE = (np.arange(-3, 4)[:, None] + np.exp(1j * np.pi / 3) * np.arange(-3, 4)).ravel()
# Training has its own versions of the first four, as UNKNOWN or as noise. It has nothing like the others.
STRANGERS: dict[str, Callable[[Rng], np.ndarray]] = {
    "Band-limited noise": lambda rng: _low_pass(white_noise(_COUNT, 1, rng), rng.uniform(0.04, 0.25)),
    "A comb of tones": _comb,
    "Two signals in one channel": lambda rng: _several(2, rng),
    "Four signals in one channel": lambda rng: _several(4, rng),
    "8-VSB": lambda rng: signal.hilbert(_sent(np.arange(-7.0, 8, 2), rng, rng.uniform(3, 6)).real),
    "Hexagonal QAM": lambda rng: _sent(_LATTICE[abs(_LATTICE) < 2.1], rng),
    "Three-phase PSK": lambda rng: _sent(phasor(np.arange(3) / 3), rng),
    "A chaotic map": _chaos,
    "Band-limited impulses": lambda rng: _low_pass(white_noise(_COUNT, 1, rng) * (rng.random(_COUNT) < 0.01), 0.15),
    "A product of two noises": lambda rng: np.prod([_low_pass(white_noise(_COUNT, 1, rng), 0.06) for _ in "ab"], 0),
    "FSK on 16QAM": lambda rng: (
        _sent(amc.constellation("16QAM"), rng) * EMITTERS["CPFSK"].emit(_COUNT // 4, rng).samples.repeat(4)
    ),
}


def strangers(trials: int) -> None:
    print("\n| Waveform | UNKNOWN, or under 0.5 |\n|---|---|")
    for name, waveform in STRANGERS.items():
        modest = 0
        for trial in range(trials):
            rng = generator(EVALUATION_SEED, name, trial)
            sent = waveform(rng) * phasor(0.2 * np.arange(_COUNT))
            heard = sent / sent.std() + white_noise(_COUNT, log_uniform(rng, 0.02, 0.5), rng)
            result = verdict(heard, 0.2)
            modest += result["label"] == "UNKNOWN" or result["confidence"] < 0.5
        print(f"| {name} | {100 * modest / trials:.0f} |", flush=True)


def injected(trials: int) -> None:
    print("\n| Injector, on every class at 15 dB | Right label | Wrong at 0.9 or more |\n|---|---|---|")
    for attack, spr_db in (
        ("none", 20),
        ("noise", 20),
        ("universal", 20),
        ("noise", 10),
        ("universal", 10),
        ("pgd", 20),
    ):
        injector, marks = Injector("live", attack.replace("none", "noise"), spr_db, attack != "none"), []
        for label in _CLASSES.split():
            for trial in range(trials):
                samples, centre = impaired(label, 15, trial)
                injector.perturb(samples, 0, {}, perturbed := np.empty_like(samples))
                marks.append(marked(verdict(perturbed, centre), label))
        name = "Off" if attack == "none" else f"`{attack}` at {spr_db} dB"
        print(f"| {name} | {100 * np.mean(marks, 0)[0]:.0f} | {100 * np.mean(marks, 0)[3]:.1f} |", flush=True)


def only_noise() -> None:
    count, rng = int(60 * 2.4e6), generator(EVALUATION_SEED, "noise")
    minute = Recording(None, count, 2.4e6, lambda start, n: white_noise(n, 1, rng) + np.complex64(0.5))
    print(f"\nA minute of noise with a DC spike, at 2.4 MS/s, gave {len(amc.classify(minute))} results.")


if __name__ == "__main__":
    parts = sys.argv[1:] or ["classes", "strangers", "injector", "noise"]
    jobs = {
        "classes": lambda: by_class(30),
        "strangers": lambda: strangers(30),
        "injector": lambda: injected(10),
        "noise": only_noise,
    }
    for part in parts:
        jobs[part]()
