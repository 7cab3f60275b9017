"""A few seconds of a crowded band, for trying the receiver with no radio."""

import numpy as np

from gr_amcdistill.signals.draws import generator
from gr_amcdistill.signals.scene import Scene

_SAMPLES = 2**22
# Each is a class; a centre and a width, as shares of the sample rate; an SNR in dB; and when it is on.
STATIONS = (
    ("FM", -0.38, 0.07, 24, (0, 1)),
    ("QPSK", -0.26, 0.05, 16, (0, 1)),
    ("OOK", -0.17, 0.012, 22, (0.1, 0.35)),
    ("GFSK", -0.08, 0.04, 20, (0.05, 0.12)),
    ("GFSK", -0.12, 0.04, 20, (0.55, 0.62)),
    ("CHIRP", 0.06, 0.05, 14, (0.3, 0.7)),
    ("16QAM", 0.16, 0.06, 24, (0, 1)),
    ("OFDM", 0.31, 0.14, 18, (0, 1)),
    ("32APSK", 0.43, 0.04, 26, (0.45, 0.9)),
)


def busy_band(seed: int = 0) -> np.ndarray:
    """Samples that may be played round and round, within a converter's range and with a DC spike."""
    scene = Scene(_SAMPLES, generator(seed, "busy band"), plain=True)
    for station in STATIONS:
        scene.add(*station)
    samples = scene.samples() + np.complex64(0.3)
    return samples * np.float32(0.8 / abs(samples.view(np.float32)).max())
