import numpy as np
import pytest
from gnuradio import blocks as stock
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import gr_amcdistill as amc
from flowgraphs import results, run, source, tag, tag_values
from gr_amcdistill import blocks
from gr_amcdistill.inference.usable import usable_images
from gr_amcdistill.signals.cap import CapDemodulator, pulses
from gr_amcdistill.signals.cap_receiver import least_mean_squares
from gr_amcdistill.signals.underwater import led_bandwidth
from helpers import command, noise, random_symbols, refusal, succeeded


def through_link(symbols, voltage_mv, **water):
    samples, _ = amc.UnderwaterChannel(voltage_mv, **water).process(amc.CapModulator().process(symbols))
    return amc.CapReceiver().process(samples)


def sinr_db(received, sent):
    sent = sent[: len(received)]
    scaled = received * np.vdot(sent, sent) / np.vdot(sent, received)
    return -10 * np.log10(np.mean(abs(scaled - sent) ** 2))


def test_cap_is_two_filters_that_are_a_hilbert_pair():
    in_phase, quadrature = pulses().T
    np.testing.assert_allclose(-quadrature, signal.hilbert(in_phase, 1024).imag[: len(in_phase)], atol=0.01)
    symbols = random_symbols("32APSK", 2000)
    waveform = amc.CapModulator().process(symbols)
    expected = signal.upfirdn(in_phase, symbols.real, 4) + signal.upfirdn(quadrature, symbols.imag, 4)
    np.testing.assert_allclose(waveform, expected[48:][: len(waveform)], atol=1e-5)
    assert np.mean(waveform**2) == pytest.approx(1, abs=0.05)
    assert sinr_db(CapDemodulator().process(waveform)[12:], symbols[12:]) > 40  # The stream's start cuts pulses.


def test_the_led_and_the_water_follow_their_formulas():
    times, quiet = np.arange(4096), {"scintillation": 0, "noise_mv": 0, "distance_m": 3, "attenuation_per_m": 0.2}
    for voltage in (100, 1200):
        light, _ = amc.UnderwaterChannel(voltage, **quiet).process(1e-3 * np.cos(np.pi / 4 * times))
        pole = np.exp(-np.pi / 2 * led_bandwidth(voltage))
        expected = 1e-3 * voltage / 5000 * np.exp(-0.6) * abs(signal.freqz([1 - pole], [1, -pole], [np.pi / 4])[1][0])
        assert np.sqrt(2) * light[1024:].std() == pytest.approx(expected, rel=1e-3)
    dark, _ = amc.UnderwaterChannel(noise_mv=5).process(np.zeros(100_000))
    assert dark.std() == pytest.approx(0.005, rel=0.02)
    steady, _ = amc.UnderwaterChannel(noise_mv=0, scintillation=0.1, frame_length=16).process(np.ones(64 * 20_000))
    gains = steady[63::64]
    assert gains.var() / gains.mean() ** 2 == pytest.approx(0.1, rel=0.06)


def test_lms_reaches_the_least_squares_solution():
    terms = signal.lfilter([1, 0.9, 0.5], 1, noise(20_000 * 6).reshape(-1, 6), axis=1).astype(np.complex64)
    wanted = terms @ noise(6, seed=1) + noise(len(terms), 0.01, seed=2)
    best = np.linalg.lstsq(terms, wanted, rcond=None)[0]
    np.testing.assert_allclose(least_mean_squares(terms, wanted), best, atol=2e-3)


def test_the_link_has_the_papers_three_regions():
    symbols, voltages = random_symbols("32QAM", 20_000), range(100, 1300, 100)
    quality = [sinr_db(through_link(symbols, voltage, scintillation=0), symbols) for voltage in voltages]
    assert voltages[np.argmax(quality)] == 800
    assert quality[1] - quality[0] == pytest.approx(6, abs=0.3)  # Noise alone: twice the drive is 6 dB.
    assert max(quality[0], quality[-1]) < max(quality) - 10
    assert sinr_db(through_link(symbols, 1200, noise_mv=0), symbols) < quality[-1] + 2


@given(st.lists(st.integers(0, 700), max_size=6))
def test_how_the_stream_is_cut_changes_nothing(cuts):
    def received(pieces):
        stages = amc.CapModulator(), amc.UnderwaterChannel([300, 1200], frames_per_voltage=2), amc.CapReceiver()
        return np.concatenate([stages[2].process(stages[1].process(stages[0].process(piece))[0]) for piece in pieces])

    symbols = random_symbols("16QAM", 700)
    np.testing.assert_allclose(received(np.split(symbols, sorted(cuts))), received([symbols]), atol=1e-4)


def test_the_blocks_keep_tags_on_their_symbols():
    symbols = random_symbols("16APSK", 50_000)
    water = blocks.underwater_channel([800, 400], frames_per_voltage=300)
    chain = blocks.cap_modulator(), water, blocks.cap_receiver()
    sink = run(source(symbols, [tag(0, "mine", 1), tag(40_001, "mine", 2)]), *chain, stock.vector_sink_c())
    assert len(sink.data()) > len(symbols) - 40
    assert sinr_db(np.array(sink.data()[:38_000]), symbols) > 20
    assert tag_values(sink, "mine") == [(0, 1), (40_001, 2)]
    assert tag_values(sink, "voltage_mv") == [(0, 800), (38_400, 400)]


def test_a_flowgraph_captures_the_same_frames_and_a_capture_resumes(tmp_path):
    amc.capture(tmp_path / "plain", "uvlc", 300, seed=2)
    plain = amc.capture(tmp_path / "plain", "uvlc", 768, seed=2, if_exists="resume")
    flowgraph, rows = blocks.capture(tmp_path / "flowgraph", "uvlc", 768, seed=2), np.arange(768)
    np.testing.assert_allclose(flowgraph.frames(rows), plain.frames(rows), atol=1e-4)
    assert list(flowgraph.conditions) == list(plain.conditions) == [f"{100 + n // 64 * 100} mV" for n in rows]
    assert (np.bincount(plain.true_labels) == 96).all()


@pytest.mark.parametrize("label", ["8QAM-CIR", "32QAM", "32APSK"])
def test_the_shipped_model_names_the_link_at_any_gain(label):
    symbols = through_link(random_symbols(label, 128 * 21), 1100) * np.float32(300)
    messages = results(blocks.classifier("uvlc"), source(symbols))
    assert [message["start_sample"] for message in messages] == list(range(0, 128 * 20, 128))
    assert [message["label"] for message in messages].count(label) >= 19
    assert amc.classify(symbols, symbols=True, model="uvlc")[0]["label"] == label


def test_the_shipped_model_is_small_good_and_says_what_it_learned():
    scores = amc.evaluate("uvlc", frames=3072)
    accuracy = {part["condition"]: part["accuracy"] for part in scores["by_condition"]}
    assert accuracy["800 mV"] == 1
    assert 0.7 < accuracy["100 mV"] < accuracy["1200 mV"] < 0.97
    assert sum(weights.numel() for weights in amc.load_model("uvlc").parameters()) < 0.03 * 2_881_800
    assert "simulated" in amc.Classifier("uvlc").info.description
    with pytest.raises(amc.AmcError, match="synchronised"):
        amc.classify(noise(5000), 1e6, model="uvlc")


@pytest.mark.parametrize("model", ["uvlc", "symbols"])
def test_too_few_constant_and_broken_symbols_get_no_label(model):
    classifier = amc.Classifier(model)
    good = random_symbols("QPSK", classifier.frame_length)
    few, broken = np.where(np.arange(len(good)) < 20, good, 0), np.where(np.arange(len(good)) == 9, np.nan, good)
    steady = np.full(len(good), 1 + 1j)
    rows = classifier.predict([good, few, broken, steady, steady + noise(len(good), 1e-3), 0 * good])
    assert classifier.labels[rows[0].argmax()] == "QPSK"
    assert np.isnan(rows[1:]).all()
    for symbols in (good[:20], np.tile(steady, 3), good * np.nan):
        assert amc.classify(symbols, symbols=True, model=model) == []


@given(st.integers(0, 127), st.integers(0, 30), st.sampled_from([0, 1, 0.05j]))
def test_a_stuck_link_gets_no_label_whatever_glitches_in_it(start, count, level):
    frame = np.full(128, level, np.complex64)
    frame[start : start + count] = 6 * noise(128)[start : start + count]
    assert np.isnan(amc.Classifier("uvlc").predict(frame)).all()


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("length", [16, 37, 128, 1001])
def test_only_frames_that_are_mostly_one_point_are_refused(length):
    places = np.random.default_rng(length).permutation(length)
    frames = [np.where(places < share * length, point, 3 * noise(length)) for share in (0.5, 0.8) for point in (0, 1j)]
    assert usable_images(np.array(frames, np.complex64)).tolist() == [True, True, False, False]


def test_a_dark_photodiode_gets_no_label_and_nan_spoils_only_its_own_frame():
    assert results(blocks.classifier("uvlc"), stock.vector_source_f([0] * 4000), blocks.cap_receiver()) == []
    symbols = random_symbols("QPSK", 128 * 6)
    symbols[128 + 64] = np.nan
    rows = amc.Classifier("uvlc").predict(through_link(symbols, 800)[: 128 * 5].reshape(5, 128))
    assert np.isnan(rows[:, 0]).tolist() == [False, True, False, False, False]


def test_a_scenario_file_changes_the_link(tmp_path):
    path = tmp_path / "murky.toml"
    path.write_text("frame_length = 64\n[underwater]\nvoltage_mv = {from = 200, to = 400, step = 200}\ndistance_m = 3")
    succeeded(command("capture", tmp_path / "data", "--scenario", path, "--frames", 128))
    dataset = amc.load_dataset(tmp_path / "data")
    assert (dataset.frame_length, set(dataset.conditions)) == (64, {"200 mV", "400 mV"})
    path.write_text("[underwater]\nvoltage_mv = 5000")
    assert "from 100 to 1200" in refusal(command("capture", tmp_path / "other", "--scenario", path))
