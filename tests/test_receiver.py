"""The blind path, on signals that none of our transmitters made."""

import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import signal

import gr_amcdistill as amc
from helpers import SHARED, link, needs_shared, noise, python, random_symbols, shaped, succeeded, write_sigmf

LINEAR = ["BPSK", "QPSK", "8PSK", "PAM4", "16QAM", "32QAM", "64QAM", "128QAM", "256QAM", "16APSK", "32APSK"]


def labels(samples, rate=1e6, **options):
    return [result["label"] for result in amc.classify(samples, rate, **options)]


def in_noise(samples, before, after, variance):
    return np.concatenate([noise(before, variance, 7), samples, noise(after, variance, 8)])


@pytest.mark.parametrize("label", [*LINEAR, "16PSK", "8QAM-CIR", "8QAM-DIA", "64APSK"])
def test_each_class_through_an_echo(label):
    assert labels(link(label, 9000, es_n0_db=26, echo=0.2j)) == [label]


@pytest.mark.parametrize(("spacing", "rolloff", "offset"), [(6.3, 0.35, 0.11), (57.1, 0.2, -0.31), (2.5, 0.5, 0.45)])
def test_measurements(spacing, rolloff, offset):
    samples = link("QPSK", 6000, spacing, 15, offset, rolloff)
    (result,) = amc.classify(samples, 1e6, frequency=433e6)
    rate = 1e6 / spacing
    shares = np.cumsum(np.fft.fftshift(abs(np.fft.fft(shaped(random_symbols("QPSK", 6000), spacing, rolloff))) ** 2))
    width = np.ptp(np.searchsorted(shares / shares[-1], [0.005, 0.995])) / len(samples) * 1e6
    assert result["symbol_rate"] == pytest.approx(rate, rel=1e-3)
    assert result["offset_hz"] == pytest.approx(offset * 1e6, abs=0.02 * rate)
    assert result["frequency_hz"] == 433e6 + result["offset_hz"]
    assert result["bandwidth_hz"] == pytest.approx(width, rel=0.06)
    assert result["snr_db"] == pytest.approx(15 - 10 * np.log10(width / rate), abs=1)
    assert (result["start_sample"], result["sample_count"]) == (0, len(samples))
    assert (result["label"], result["family"]) == ("QPSK", "PSK")
    assert sum(result["probabilities"].values()) == pytest.approx(1)
    assert result["family_confidence"] >= result["confidence"] == result["probabilities"]["QPSK"] > 0.9


def test_a_signal_that_fills_the_band():
    assert labels(link("16QAM", samples_per_symbol=1.3, rolloff=0.25, offset=0)) == ["16QAM"]


def test_a_long_signal_is_one_result():
    (result,) = amc.classify(link("8PSK", 170_000), 48e3)
    assert (result["label"], result["sample_count"]) == ("8PSK", 1_071_000)


def test_each_burst_is_found_where_it_is():
    bursts = [in_noise(link(label, 600, 10, 20), 150_000, 30_000, 0.1) for label in ("BPSK", "16QAM", "QPSK")]
    results = amc.classify(np.concatenate(bursts), 1e6)
    assert [result["label"] for result in results] == ["BPSK", "16QAM", "QPSK"]
    np.testing.assert_allclose([r["start_sample"] for r in results], 150_000 + 186_000 * np.arange(3), atol=300)
    np.testing.assert_allclose([r["sample_count"] for r in results], 6000, atol=500)


def test_bursts_that_hop():
    bursts = [in_noise(link("QPSK", offset=offset), 20_000, 20_000, 0.04) for offset in (0.2, -0.2)]
    assert [round(result["offset_hz"], -4) for result in amc.classify(np.concatenate(bursts), 1e6)] == [2e5, -2e5]


def test_a_change_of_modulation_is_two_results():
    sent = shaped(np.append(random_symbols("BPSK", 20_000), random_symbols("QPSK", 20_000)), 5)
    assert labels(sent + noise(len(sent), 0.05)) == ["BPSK", "QPSK"]


def test_doppler_that_carries_a_signal_out_of_its_band():
    samples = link("BPSK", 24_000, 40, 15, -0.05) * np.exp(1j * np.pi * 180 * (np.arange(960_000) / 48e3) ** 2)
    (result,) = amc.classify(samples, 48e3)
    assert (result["label"], result["offset_hz"]) == ("BPSK", pytest.approx(-2400 + 1800, abs=60))


def test_a_carrier_is_a_signal_and_a_dc_spike_is_not():
    strong, weak = link("16QAM", 6000, 10, 30, 0.2), link("BPSK", 6000, 10, 30, -0.1, seed=5)
    carrier = 5 * np.exp(-2j * np.pi * 0.3712 * np.arange(60_000))
    assert labels(strong + 0.4 * weak + carrier + 2) == ["CW", "BPSK", "16QAM"]


def test_receiver_audio_with_doppler():
    time = np.arange(160_000) / 48e3
    audio = (shaped(random_symbols("BPSK", 4000), 40, 0.6) * np.exp(2j * np.pi * (1450 * time + 15 * time**2))).real
    heard = np.convolve(in_noise(audio + noise(160_000, 2), 50_000, 50_000, 2).real, passband(), "same")
    (result,) = amc.classify(heard, 48e3)
    assert result["label"] == "BPSK"
    assert result["offset_hz"] == pytest.approx(1500, abs=50)


def test_real_valued_bpsk_at_baseband():
    (result,) = amc.classify(link("BPSK", offset=0).real, 1e6)
    assert (result["label"], round(result["offset_hz"], -4)) == ("BPSK", 0)


def passband():
    return signal.firwin(301, [200, 2900], pass_zero=False, fs=48e3)


@pytest.mark.parametrize(
    "samples",
    [
        noise(400_000),
        noise(100_000) + 3,
        np.convolve(noise(300_000).real, passband()),
        signal.lfilter(signal.firwin(41, 0.8), [1, -0.5j], noise(100_000)),
        np.zeros(50_000),
        np.full(50_000, np.nan),
        np.full(50_000, np.inf),
        np.ones(3),
        np.ones(0),
    ],
)
def test_no_signal_is_no_result(samples):
    assert labels(samples) == []


def test_an_order_that_noise_hides_is_not_claimed():
    (result,) = amc.classify(link("256QAM", 3000, es_n0_db=11, rolloff=0.5), 1e6)
    assert result["family"] == "QAM"
    assert result["confidence"] < 0.8 < result["family_confidence"]


@pytest.mark.parametrize("gain", [1e-30, 1e30])
def test_gain_changes_nothing(gain):
    (plain,), (scaled,) = (amc.classify(link("32APSK") * np.float32(factor), 1e6) for factor in (1, gain))
    assert scaled["probabilities"] == pytest.approx(plain["probabilities"], abs=0.01)


def test_the_stream_goes_on_past_nan():
    samples = link("QPSK", 9000)
    samples[20_000:30_000], samples[40_000], samples[50_000] = np.nan, np.inf, 1e9
    results = amc.classify(samples, 1e6)
    assert [result["label"] for result in results] == ["QPSK", "QPSK"]
    assert results[1]["start_sample"] == pytest.approx(30_000, abs=200)


@pytest.mark.filterwarnings("error", "ignore::gr_amcdistill.errors.AmcWarning")
@given(arrays(np.float32, st.integers(0, 1500).map(lambda n: 2 * n), elements=st.floats(width=32)), st.booleans())
def test_any_samples_give_sound_results(values, symbols):
    for result in amc.classify(np.tile(values.view(np.complex64), 3), 1e3, symbols=symbols):
        assert sum(result["probabilities"].values()) == pytest.approx(1)
        assert result["label"] == "UNKNOWN" or len(set(values.tolist())) > 1


@pytest.mark.parametrize("count", [1050, 3372, 300_000])
def test_a_stuck_converter_is_no_signal(count):
    assert amc.classify(np.full(count, 0.5 + 0.5j), 1e3) == []


def test_symbols_at_any_phase_and_gain():
    symbols = 700 * (random_symbols("32QAM", 2000) + noise(2000, 0.01)) * np.exp(1j + 0.002j * np.arange(2000))
    (result,) = amc.classify(symbols, symbols=True)
    assert (result["label"], result["sample_count"]) == ("32QAM", 2000)
    assert {result[key] for key in ("offset_hz", "bandwidth_hz", "frequency_hz", "symbol_rate")} == {None}


def test_a_retune_starts_afresh(tmp_path):
    captures = [{"core:sample_start": 0, "core:frequency": 1e8}, {"core:sample_start": 31_500, "core:frequency": 2e8}]
    results = amc.classify(write_sigmf(tmp_path / "a", link("QPSK", 10_000), captures=captures))
    assert [(r["start_sample"], round(r["frequency_hz"], -4)) for r in results] == [(0, 100.11e6), (31_500, 200.11e6)]


def test_classes_restrict_the_candidates():
    (result,) = amc.classify(link("QPSK"), 1e6, classes="qpsk,qam16")
    assert list(result["probabilities"]) == ["QPSK", "16QAM", "UNKNOWN"]


def test_a_synchronised_model_is_refused():
    with pytest.raises(amc.AmcError, match="synchronised"):
        amc.classify(noise(10), 1e6, model="paper-awgn")


@needs_shared
@pytest.mark.parametrize(("folder", "share"), [("clean", 0.97), ("real", 0.9)])
def test_third_party_recordings(folder, share):
    options = ["--command", Path(sys.executable).with_name("amcdistill"), "--min-label", share]
    options += ["--max-confidently-wrong", 0.03, "--max-spurious", 0.05]
    assert "crashed" not in succeeded(python(SHARED / "score_recordings.py", SHARED / "recordings" / folder, *options))
