import shutil

import numpy as np
import pytest
from scipy import special

import gr_amcdistill as amc
from gr_amcdistill import blocks
from gr_amcdistill.datasets.labeller import Labeller
from helpers import ROOT

YAML = """
frame_length: 512
transmitter:
  modulations: BPSK, QPSK, 8PSK, qam16, GFSK
  samples_per_symbol: 4
  rolloff: [0.25, 35e-2]
channel:
  snr_db: {from: 0, to: 20, step: 2}
  phase: {from: 0, to: 6.28}
  fading: [none, {delays: [0, 1], gains_db: [0, -6], k_factor: 5, doppler_hz: 10}]
"""


def all_frames(dataset):
    return dataset.frames(np.arange(len(dataset)))


def test_varied_has_the_ceiling_of_the_papers_second_scenario(tmp_path):
    dataset = amc.capture(tmp_path, "varied", 6000)
    assert np.mean(dataset.posteriors.argmax(1) == dataset.true_labels) == pytest.approx(0.872, abs=0.012)
    assert dataset.posteriors.max(1).mean() == pytest.approx(0.872, abs=0.008)
    assert np.unique(dataset.parameters["samples_per_symbol"], return_counts=True)[1] == pytest.approx(
        [1500] * 4, abs=135
    )


@pytest.mark.parametrize("scenario", ["varied", "fading", ROOT / "examples/scenario.toml"])
def test_a_flowgraph_stores_what_the_plain_objects_do(tmp_path, scenario):
    plain, flowing = amc.capture(tmp_path / "a", scenario, 700), blocks.capture(tmp_path / "b", scenario, 700)
    np.testing.assert_array_equal(all_frames(flowing), all_frames(plain))
    np.testing.assert_allclose(flowing.tap_posteriors, plain.tap_posteriors, atol=1e-3)


def test_taps_give_the_exact_label_for_flat_fading():
    """Bare symbols and a still channel, whose likelihood needs no filter."""
    labels = ["QPSK", "8PSK", "16QAM"]
    sent, marks = amc.Transmitter(labels, samples_per_symbol=1, frame_length=64).read(64 * 100)
    received = amc.Channel(6, fading=amc.Multipath(), new_fade_each_frame=True, frame_length=64).process(sent, marks)
    batch = Labeller(labels, 64).push(*received)
    sent = sent.reshape(-1, 64)
    gains = 1 + np.median(((batch.frames - batch.twins) / sent).view(np.float32).reshape(-1, 64, 2), axis=1) @ [1, 1j]
    expected = []
    for label in labels:
        distances = abs(batch.frames[:, 1:, None] - gains[:, None, None] * amc.constellation(label)) ** 2
        expected.append((special.logsumexp(-distances * 10**0.6, axis=2) - np.log(distances.shape[2])).sum(axis=1))
    np.testing.assert_allclose(batch.tap_posteriors, special.softmax(np.transpose(expected), axis=1), atol=0.01)


@pytest.mark.parametrize("fading", ["rician", "rayleigh", amc.Multipath((0, 13), (0, -6), 5, 3)])
@pytest.mark.parametrize("snr_db", [0, 25])
def test_equalised_labels_are_calibrated(fading, snr_db):
    labels = ["8PSK", "16QAM", "32QAM", "64QAM", "16APSK"]
    channel = amc.Channel(snr_db, fading=fading, new_fade_each_frame=True, carrier_offset_hz=500, phase=1)
    batch = Labeller(labels, 1024).push(*channel.process(*amc.Transmitter(labels).read(2000 * 1024)))
    accuracy = np.mean(batch.tap_posteriors.argmax(1) == batch.labels)
    assert accuracy > (0.9 if snr_db > 20 else 0.6)
    assert batch.tap_posteriors.max(1).mean() == pytest.approx(accuracy, abs=0.025)


def test_toml_and_yaml_say_the_same_however_they_are_saved(tmp_path):
    expected = amc.capture(tmp_path / "toml", ROOT / "examples/scenario.toml", 50)
    assert (expected.frame_length, len(expected.labels), expected.faded) == (512, 5, True)
    (tmp_path / "Mine.YML").write_text(YAML, "utf-8-sig", newline="\r\n")
    np.testing.assert_array_equal(
        all_frames(amc.capture(tmp_path / "yaml", tmp_path / "Mine.YML", 50)), all_frames(expected)
    )


def test_a_model_remembers_its_scenario_and_an_edit_stops_a_resume(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text("[transmitter]\nmodulations = 'BPSK, FM'")
    dataset = amc.capture(tmp_path / "data", path, 200)
    path.write_text("[transmitter]\nmodulations = 'BPSK, FM'\n[channel]\nsnr_db = 3")
    with pytest.raises(amc.AmcError, match="cannot be resumed"):
        amc.capture(tmp_path / "data", path, 300, if_exists="resume")
    path.unlink()
    amc.train(dataset, epochs=1).export(tmp_path / "model.onnx")
    scores = amc.evaluate(tmp_path / "model.onnx", frames=200)
    assert (scores["scenario"], list(scores["by_class"]), len(scores["by_snr"])) == ("mine", ["BPSK", "FM"], 13)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.toml", "[channel]\nsnr = 3", "'snr'. Did you mean snr_db"),
        ("a.toml", "[chanel]\nsnr_db = 3", "Did you mean channel"),
        ("a.toml", "snr_db = 3", "belongs under channel"),
        ("a.toml", "[channel]\nframe_length = 64", "belongs at the top"),
        ("a.toml", "[channel]\nsnr_db = {from = 1, too = 3}", "Did you mean to"),
        ("a.toml", "[channel]\nsnr_db = {from = 0, to = 9, step = 1e-9}", "step"),
        ("a.toml", "[channel]\nfading = {delay = [0]}", "Did you mean delays"),
        ("a.toml", "[channel]\nsnr_db = 3,5", "line 2"),
        ("a.toml", "[transmitter]\nmodulations = 7", "7"),
        ("a.toml", "[transmitter]\nmodulations = [[1]]", "1"),
        ("a.toml", "", "empty"),
        ("a.toml", "#" * 70_000, "limit"),
        ("a.yaml", "channel:\n  snr_db: 1\n  snr_db: 2", "duplicate"),
        ("a.yaml", "channel:\n  new_fade_each_frame: no", "true or false"),
        ("a.yaml", "channel: !!python/object/apply:os.getpid []", "constructor"),
        ("a.yaml", "a: &a [1]\nb: [*a, *a]", "alias"),
        ("a.yaml", "[" * 50_000, "deeper"),
        ("a.yaml", "transmitter: {modulations: !!set {BPSK}}", "cannot be read"),
        ("a.json", "{}", "must end in"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_before_any_work(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(amc.AmcError, match=message) as error:
        amc.capture(tmp_path / "data", tmp_path / name)
    assert "\n" not in str(error.value)
    assert not (tmp_path / "data").exists()


def test_a_held_modulation_resumes_and_its_own_fading_has_no_ceiling(tmp_path):
    (path := tmp_path / "held.toml").write_text("transmitter.modulations = 'GFSK'\nchannel.fading = 'rician'")
    amc.capture(tmp_path / "resumed", path, 600)
    resumed = amc.capture(tmp_path / "resumed", path, 700, if_exists="resume")
    np.testing.assert_array_equal(all_frames(resumed), all_frames(amc.capture(tmp_path / "whole", path, 700)))
    assert amc.evaluate("paper-awgn", resumed)["ceiling"] is None


def test_parts_from_several_machines_make_the_whole(tmp_path):
    whole = amc.capture(tmp_path / "whole", "fading", 4500, seed=2)
    amc.capture(tmp_path / "here", "fading", 4500, seed=2, part=(1, 2))
    with pytest.raises(amc.AmcError, match="lacks part 2 of 2"):
        amc.load_dataset(tmp_path / "here")
    amc.capture(tmp_path / "here", "fading", 4500, seed=3, part=(2, 2))
    with pytest.raises(amc.AmcError, match="another capture"):
        amc.load_dataset(tmp_path / "here")

    amc.capture(tmp_path / "there", "fading", 4500, seed=2, part=(2, 2))
    shutil.copytree(tmp_path / "there", tmp_path / "here", dirs_exist_ok=True)
    joined = amc.load_dataset(tmp_path / "here")
    np.testing.assert_array_equal(all_frames(joined), all_frames(whole))
    np.testing.assert_allclose(joined.tap_posteriors, whole.tap_posteriors, atol=1e-3)
    (tmp_path / "here/part-2-of-2/shard-00000.sigmf-meta").unlink()
    with pytest.raises(amc.AmcError, match="unfinished"):
        amc.load_dataset(tmp_path / "here")
