import numpy as np
import pytest
from gnuradio import blocks as stock
from gnuradio import dtv
from gnuradio.filter import firdes
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import gr_amcdistill as amc
from flowgraphs import run
from gr_amcdistill import _native
from gr_amcdistill.signals.constellations import LINEAR_LABELS
from gr_amcdistill.signals.labels import canonical_label
from gr_amcdistill.signals.modulators import MODULATORS
from helpers import noise


def distance_to(points, others):
    return abs(np.asarray(points)[:, None] - others).min(axis=1)


def spectrum(samples):
    frequencies, power = signal.welch(
        samples, window="blackmanharris", nperseg=2048, return_onesided=False, detrend=False
    )
    return frequencies, power / power.sum()


@pytest.mark.parametrize("label", LINEAR_LABELS)
def test_constellations_have_their_order_and_unit_power(label):
    points = amc.constellation(label)
    order = {"BPSK": 2, "QPSK": 4}.get(label) or int("".join(filter(str.isdigit, label)))
    assert len(set(points.tolist())) == len(points) == order
    assert np.mean(abs(points) ** 2) == pytest.approx(1)
    assert abs(points.mean()) < 1e-6


@pytest.mark.parametrize(
    ("order", "rate", "modulation"),
    [
        (16, dtv.C2_3, dtv.MOD_16APSK),
        (32, dtv.C3_4, dtv.MOD_32APSK),
        (64, dtv.C128_180, dtv.MOD_64APSK),
        (128, dtv.C135_180, dtv.MOD_128APSK),
        (256, dtv.C116_180, dtv.MOD_256APSK),
    ],
)
def test_apsk_is_that_of_gnu_radios_dvb_s2(order, rate, modulation):
    modulator = dtv.dvbs2_modulator_bc(dtv.FECFRAME_NORMAL, rate, modulation, dtv.INTERPOLATION_OFF)
    theirs = np.unique(run(stock.vector_source_b(list(range(order)) * 8), modulator, stock.vector_sink_c()).data())
    theirs /= np.sqrt(np.mean(abs(theirs) ** 2))
    ours = amc.constellation(f"{order}APSK")
    assert max(distance_to(ours, theirs).max(), distance_to(theirs, ours).max()) < 2e-3


@pytest.mark.parametrize(
    ("typed", "label"), [("qam16", "16QAM"), ("16-QAM", "16QAM"), ("B-FM", "FM"), ("wbfm", "FM"), (" am_dsb", "DSB-AM")]
)
def test_usual_spellings(typed, label):
    assert canonical_label(typed) == label


@pytest.mark.parametrize("label", MODULATORS)
def test_every_modulation_has_unit_power(label):
    samples, marks = amc.Transmitter(label).read(2**19)
    assert np.mean(abs(samples) ** 2) == pytest.approx(1, abs=0.12 if label == "SSB-AM" else 0.02)
    assert marks["modulation"].values.tolist() == [label] * 512


@pytest.mark.parametrize(("spacing", "rolloff"), [(8, 0.35), (2, 0.15), (5, 1.0)])
def test_gnu_radios_matched_filter_recovers_the_symbols(instruction_set, spacing, rolloff):
    samples, _ = amc.Transmitter("64QAM", samples_per_symbol=spacing, rolloff=rolloff).read(20_000)
    taps = firdes.root_raised_cosine(1, spacing, 1, rolloff, 64 * spacing + 1)
    symbols = np.convolve(samples, taps, "valid")[::spacing]
    assert np.sqrt(np.mean(distance_to(symbols, amc.constellation("64QAM")) ** 2)) < 0.008


def test_a_fractional_rate_stays_inside_its_mask():
    frequencies, power = spectrum(amc.Transmitter("QPSK", samples_per_symbol=6.37, rolloff=0.25).read(2**18)[0])
    assert power[abs(frequencies) > 0.66 / 6.37].sum() < 1e-4
    assert power[abs(frequencies) < 0.375 / 6.37].sum() == pytest.approx(0.75, abs=0.01)


def test_cpfsk_turns_a_quarter_each_symbol():
    samples = amc.Transmitter("CPFSK").read(8000)[0]
    np.testing.assert_allclose(abs(np.angle(samples[12::8] / samples[4:-8:8])), np.pi / 2, atol=1e-3)


def test_oqpsk_delays_q_by_half_a_symbol():
    samples = amc.Transmitter("OQPSK").read(20_000)[0]
    filtered = np.convolve(samples, firdes.root_raised_cosine(1, 8, 1, 0.35, 257), "valid")
    np.testing.assert_allclose(abs(np.append(filtered.real[::8], filtered.imag[4::8])), np.sqrt(0.5), atol=0.02)


def test_speech_stays_in_the_telephone_band_and_music_does_not():
    shares = []
    for audio in ("speech", "music"):
        frequencies, power = spectrum(amc.Transmitter("SSB-AM", audio=audio, sample_rate=48e3).read(2**19)[0])
        assert power[frequencies < 0].sum() < 1e-3
        shares.append(power[(frequencies * 48e3 > 250) & (frequencies * 48e3 < 3500)].sum())
    assert shares[0] > 0.995 > 0.95 > shares[1]


def test_a_schedule_is_balanced_or_in_order():
    labels = amc.Transmitter("paper").read(60 * 1024)[1]["modulation"].values
    assert np.unique(labels, return_counts=True)[1].tolist() == [3] * 20
    marks = amc.Transmitter("bpsk,fm", schedule="cycle", frames_per_modulation=2).read(5 * 1024)[1]
    assert marks["modulation"].values.tolist() == ["BPSK", "BPSK", "FM", "FM", "BPSK"]


@given(st.lists(st.integers(0, 5000), min_size=1, max_size=6))
def test_samples_do_not_depend_on_how_they_are_read(counts):
    pieces = amc.Transmitter("QPSK,GFSK", samples_per_symbol=3.3)
    whole = amc.Transmitter("QPSK,GFSK", samples_per_symbol=3.3).read(sum(counts))[0]
    np.testing.assert_array_equal(np.concatenate([pieces.read(count)[0] for count in counts]), whole)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"modulations": "16QAN"}, "Did you mean 16QAM"),
        ({"rolloff": 1.5}, "rolloff must be"),
        ({"samples_per_symbol": float("nan")}, "samples_per_symbol"),
        ({"samples_per_symbol": 1.2}, "aliases"),
        ({"seed": -1}, "seed"),
    ],
)
def test_impossible_settings_are_named(settings, message):
    with pytest.raises(amc.AmcError, match=message):
        amc.Transmitter(**settings)


@pytest.mark.parametrize("count", [0, 1, 17, 100_003])
def test_the_oscillator_against_float64(instruction_set, count):
    frequency = noise(count, 0.5)
    turns = 0.3 + np.cumsum(np.clip(np.float32(0.7) * frequency.real, -0.375, 0.375), dtype=float)
    samples, last = _native.oscillate(frequency, 0.7, 0.375, 0.3)
    np.testing.assert_allclose(samples, np.exp(2j * np.pi * turns), atol=5e-6)
    assert np.exp(2j * np.pi * last) == pytest.approx(np.exp(2j * np.pi * np.append(0.3, turns)[-1]))
