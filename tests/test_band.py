"""The blind path on whole bands: every kind of signal, several at once, and what is no signal."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

import gr_amcdistill as amc
import waveforms as made
from gr_amcdistill.receiver.judges import Judges
from gr_amcdistill.receiver.spectrogram import Spectrogram
from gr_amcdistill.receiver.stream import Receiver
from gr_amcdistill.receiver.transients import find_regions
from helpers import noise
from waveforms import moved

COUNT, RATE = 120_000, 1e6


def heard(sent, offset=0.17, variance=0.05, rate=RATE):
    return amc.classify(moved(sent, offset) + noise(len(sent), variance, 9), rate)


def labels(results):
    return [result["label"] for result in results]


KINDS = {
    "MSK": ("CPFSK", 12, lambda: made.fsk(COUNT, 12, 0.5)),
    "FSK with tones far apart": ("CPFSK", 200, lambda: made.fsk(COUNT, 200, 20)),
    "GMSK": ("GFSK", 12, lambda: made.fsk(COUNT, 12, 0.5, bandwidth_time=0.3)),
    "Bluetooth": ("GFSK", 8, lambda: made.fsk(COUNT, 8, 0.32, bandwidth_time=0.5)),
    "4FSK": ("4FSK", 40, lambda: made.fsk(COUNT, 40, 1, levels=4)),
    "shaped 4FSK": ("4FSK", 20, lambda: made.fsk(COUNT, 20, 0.3, levels=4, bandwidth_time=0.5)),
    "OOK": ("OOK", 250, lambda: made.ook(COUNT, 250)),
    "OQPSK": ("OQPSK", 12, lambda: made.oqpsk(COUNT, 12)),
    "pi/4-DQPSK": ("QPSK", 12, lambda: made.pi4_dqpsk(COUNT, 12)),
    "square BPSK": ("BPSK", 20, lambda: made.keys(COUNT, 20) + 0j),
    "OFDM": ("OFDM", None, lambda: made.ofdm(COUNT, 256, 52, 64)),
    "large OFDM": ("OFDM", None, lambda: made.ofdm(COUNT, 8192, 3000, 512)),
    "FM": ("FM", None, lambda: made.fm(COUNT, 0.005, 0.01)),
    "AM": ("DSB-AM", None, lambda: made.am(COUNT, 0.01)),
    "LoRa": ("CHIRP", None, lambda: made.lora(COUNT, 4096, 0.125)),
    "carrier": ("CW", None, lambda: np.ones(COUNT)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_one_result_with_its_rate(kind):
    label, spacing, waveform = KINDS[kind]
    (result,) = heard(waveform())
    assert result["label"] == label
    assert result["symbol_rate"] == (spacing and pytest.approx(RATE / spacing, rel=0.01))
    assert result["offset_hz"] == pytest.approx(170e3, abs=200 + 0.1 * result["bandwidth_hz"])
    assert result["sample_count"] > 0.98 * COUNT


def test_width_and_snr_of_a_signal_that_is_not_linear():
    sent = made.fsk(COUNT, 12, 0.5, bandwidth_time=0.3)
    shares = np.cumsum(np.fft.fftshift(abs(np.fft.fft(sent)) ** 2))
    width = np.ptp(np.searchsorted(shares / shares[-1], [0.005, 0.995])) / COUNT
    (result,) = heard(sent, variance=0.1)
    assert result["bandwidth_hz"] == pytest.approx(width * RATE, rel=0.08)
    assert result["snr_db"] == pytest.approx(-10 * np.log10(0.1 * width), abs=1)


@pytest.mark.parametrize("kind", ["OOK", "AM"])
def test_a_carrier_at_the_centre_is_not_taken_for_the_dc_spike(kind):
    assert labels(heard(KINDS[kind][2](), offset=0)) == [KINDS[kind][0]]


@pytest.mark.parametrize("slope", [0, 0.6])
def test_five_signals_are_five_results(slope):
    truth, samples = made.five_signals(2**20)
    results = amc.classify(signal.lfilter([1, 1j * slope], 1, samples), 2.4e6)
    assert [(round(r["offset_hz"] / 2.4e6, 2), r["label"]) for r in results] == list(truth.items())
    assert {(r["start_sample"], r["sample_count"]) for r in results} == {(0, 2**20)}


def test_a_weak_signal_beside_a_strong_one():
    sent = 30 * made.linear("16QAM", COUNT, 10) + moved(made.fsk(COUNT, 40, 0.5, bandwidth_time=0.3), 0.12)
    assert sorted(labels(heard(sent, variance=0.5))) == ["16QAM", "GFSK"]


def test_a_short_narrow_burst_in_a_long_window():
    sent = np.pad(made.linear("QPSK", 8000, 40), (400_000, 600_000))
    (result,) = heard(sent, variance=2, rate=2.4e6)
    assert (result["label"], result["start_sample"]) == ("QPSK", pytest.approx(400_000, abs=400))


def test_a_remote_control_with_pauses_that_saturates_the_radio():
    bits = np.random.default_rng(0).integers(2, size=24)
    message = np.concatenate([np.repeat([1, 0], [100 + 200 * bit, 300 - 200 * bit]) for bit in bits] + [np.zeros(3100)])
    values = (5 * moved(np.pad(np.tile(message, 6), 30_000), 0.07) + noise(136_200, 1e-3)).view(float)
    assert labels(amc.classify(np.clip(values, -1, 1).view(complex), 250e3)) == ["OOK"]


def test_an_image_is_not_a_signal():
    samples = moved(made.linear("QPSK", COUNT, 10), 0.2)
    assert labels(amc.classify(samples + 0.04 * samples.conj() + noise(COUNT, 1e-3), RATE)) == ["QPSK"]


STRANGERS = {
    "band-limited noise": lambda: made.band_noise(COUNT, 0.1),
    "a comb": lambda: made.comb(COUNT, 9, 0.2),
    "two in one channel": lambda: made.linear("QPSK", COUNT, 10) + moved(made.fsk(COUNT, 11, 0.5), 0.01),
}


@pytest.mark.parametrize("kind", STRANGERS)
def test_what_is_no_class_is_one_unknown(kind):
    (result,) = heard(STRANGERS[kind]())
    assert result["label"] == "UNKNOWN"


def test_seconds_of_noise_with_a_wandering_dc_spike_give_nothing():
    count = 2**23
    spike = 0.5 + 0.1 * np.sin(np.arange(count, dtype=np.float32) / 3e5)
    assert amc.classify(signal.lfilter([1, 0.4j], 1, noise(count)) + spike, 2.4e6) == []


def test_the_first_label_comes_within_a_quarter_second_of_samples():
    rate, start = 2.4e6, 2**18 - 500  # the worst time: too late for the first window to see
    samples = np.pad(moved(made.linear("QPSK", 2**19, 20), 0.1), (start, 0)) + noise(start + 2**19, 0.2)
    receiver = Receiver(Judges(), (results := []).append, rate)
    receiver.push(samples[: start + int(0.15 * rate)].astype(np.complex64))
    receiver.wait()
    assert results[-1]["label"] == "QPSK"


def test_memory_stays_flat_and_a_steady_signal_keeps_its_id():
    samples, sizes, ids = made.five_signals(2**20)[1], [], set()
    receiver = Receiver(Judges(), lambda result: ids.add(result["id"]), 2.4e6)
    tracemalloc.start()
    for _ in range(16):
        for window in np.split(samples, 4):  # One at a time, or the threads' timing would decide on a spare buffer.
            receiver.push(window)
            receiver.wait()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert ids == set(range(5))
    assert sizes[-1] < sizes[7] + 1e6


@settings(max_examples=5)
@given(st.lists(st.integers(0, 2**19), max_size=6))
def test_results_do_not_depend_on_how_the_stream_is_cut(cuts):
    samples = (np.pad(made.fsk(100_000, 12, 0.5), (200_000, 24_288)) + noise(324_288, 0.1)).astype(np.complex64)

    def results(pieces):
        receiver = Receiver(Judges(), (found := []).append, RATE)
        for piece in pieces:
            receiver.push(piece)
        receiver.finish()
        return found

    assert results(np.split(samples, sorted(cuts))) == results([samples]) != []


@given(st.floats(-0.5, 0.5), st.floats(0.01, 0.3), st.floats(-0.4, 0.4))
def test_an_extract_is_the_signal_itself(centre, width, place):
    tone = moved(np.ones(2**14), centre + place * width).astype(np.complex64)
    stretch = Spectrogram.of_whole(tone)[0].extract(3000, 12_000, centre, width)
    times = stretch.start + stretch.step * np.arange(len(stretch.samples))
    expected = np.exp(2j * np.pi * ((centre + place * width - stretch.centre) * times + 0.3))
    assert abs(np.vdot(expected, stretch.samples)) / len(times) / abs(stretch.samples).mean() > 0.9999
    assert np.angle(np.vdot(expected, stretch.samples)) == pytest.approx(0, abs=0.01)
    assert (stretch.start, stretch.duration) == pytest.approx((3000, 9000), abs=stretch.step)


def test_scenario_live_trains_a_model_that_the_blind_path_takes(tmp_path):
    dataset = amc.capture(tmp_path / "live", "live", 250, seed=2)
    amc.capture(tmp_path / "resumed", "live", 140, seed=2)
    resumed = amc.capture(tmp_path / "resumed", "live", 250, seed=2, if_exists="resume")
    np.testing.assert_array_equal(resumed.frames(np.arange(250)), dataset.frames(np.arange(250)))
    assert (dataset.posteriors.max(axis=1) < 0.9).any()  # The likelihood has labelled the linear frames.
    assert amc.evaluate("live", dataset)["accuracy"] > 0.7

    amc.train(dataset, amc.load_model("live"), epochs=1, learning_rate=1e-5).export(tmp_path / "own.onnx")
    samples = moved(made.fm(COUNT, 0.005, 0.01), 0.1) + noise(COUNT, 0.05)
    assert labels(amc.classify(samples, RATE, model=tmp_path / "own.onnx")) == ["FM"]


def test_a_faint_spur_does_not_keep_an_ended_signal_going():
    sent = np.pad(made.fm(2**19, 0.005, 0.01), (0, 2**20)) + 0.05 * moved(np.ones(3 * 2**19), 0.004)
    fm, spur = heard(sent, variance=0.01, rate=2.4e6)
    assert (fm["label"], fm["sample_count"], spur["label"]) == ("FM", pytest.approx(2**19, rel=0.02), "CW")


def test_a_channel_that_was_unknown_for_long_is_named_when_it_can_be():
    sent = np.concatenate([made.band_noise(12 * 2**18, 0.1), made.linear("QPSK", 5 * 2**18, 10)])
    assert labels(heard(sent, rate=48e3)) == ["UNKNOWN", "QPSK"]


@pytest.mark.parametrize("prefix", [256, 1024, 2048])
def test_large_ofdm_is_told_by_its_prefix(prefix):
    assert labels(heard(made.ofdm(COUNT, 8192, 3000, prefix))) == ["OFDM"]


@pytest.mark.parametrize("kind", ["echo", "loop", "repeated preamble"])
def test_noise_that_repeats_otherwise_is_not_ofdm(kind):
    sent = made.band_noise(COUNT, 0.3)
    if kind == "echo":
        sent = sent + 0.4 * np.roll(sent, 5000)
    for start in range(0, COUNT - 6000, {"echo": COUNT, "loop": 3000, "repeated preamble": 17_000}[kind]):
        sent[start + 3000 : start + 6000] = sent[start : start + 3000]
    assert max(result["probabilities"]["OFDM"] for result in heard(sent)) < 0.2


@pytest.mark.usefixtures("instruction_set")
def test_the_spectrogram_is_scipys():
    samples = noise(2**14, seed=3).astype(np.complex64)
    spectrogram, rows = Spectrogram.of_whole(samples)
    size = spectrogram.size
    cells = signal.stft(samples.astype(complex), nperseg=size, return_onesided=False)[2].T * size / 2
    away_from_dc = abs(np.arange(size) - size // 2) > 1
    expected = np.fft.fftshift(abs(cells[:rows]) ** 2, axes=1)[:, away_from_dc]
    assert spectrogram.power(0, rows)[:, away_from_dc] == pytest.approx(expected, rel=1e-3, abs=1e-3)


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize(("rows", "bins", "rise"), [(2, 4, 60), (32, 4, 5), (2, 64, 5), (32, 64, 2.2)])
def test_a_burst_of_any_shape_is_one_region(rows, bins, rise):
    power = np.random.default_rng(0).exponential(size=(129, 512)).astype(np.float32)
    steady, held = np.ones(512), np.zeros(512, bool)
    assert find_regions(power, steady, 100, held) == []
    power[64 : 64 + rows, 256 : 256 + bins] = rise
    assert find_regions(power, steady, 100, held) == [(64, 64 + rows, 256, 256 + bins)]


@pytest.mark.parametrize(("size", "carriers", "prefix"), [(8192, 6816, 1024), (1024, 600, 72)])
def test_wide_ofdm_on_a_dc_spike(size, carriers, prefix):
    assert labels(heard(made.ofdm(2**18, size, carriers, prefix) + 0.3, offset=0, variance=0.2)) == ["OFDM"]


def test_a_row_of_channels_is_not_ofdm():
    sent = sum(moved(np.roll(made.pi4_dqpsk(COUNT, 40), 999 * n), 0.035 * n) for n in range(5))
    results = heard(sent)
    assert [round(result["offset_hz"], -3) for result in results] == [170e3 + 35e3 * n for n in range(5)]
    assert set(labels(results)) - {"UNKNOWN"} == {"QPSK"}


def test_noise_under_one_step_of_the_converter_is_nothing():
    levels = np.round(noise(2**19, 0.125).astype(np.complex64).view(np.float32) + 127.8) - 127.5
    assert amc.classify(levels.view(np.complex64), 2.4e6) == []


@pytest.mark.parametrize("hertz_a_second", [60, 300])
def test_a_beacon_under_doppler_is_a_carrier(hertz_a_second):
    sent = np.exp(1j * np.pi * hertz_a_second * (np.arange(2**20) / 240e3) ** 2)
    assert labels(heard(sent, variance=0.25, rate=240e3)) == ["CW"]


def test_many_brief_bursts_are_that_many_results():
    sent = np.zeros((14, 72_000), complex)
    sent[:, 30_000:32_400] = made.fsk(14 * 2400, 8, 0.5, bandwidth_time=0.5).reshape(14, -1)
    results = heard(sent.ravel(), variance=0.008, rate=8e6)
    assert [result["start_sample"] // 72_000 for result in results] == list(range(14))
    assert max(result["sample_count"] for result in results) < 8000
