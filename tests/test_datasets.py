import json
import resource
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import sigmf

import gr_amcdistill as amc
from gr_amcdistill.datasets.format import Header
from gr_amcdistill.datasets.labeller import Labeller
from gr_amcdistill.datasets.writer import DatasetWriter
from helpers import command, refusal


@pytest.fixture
def copy(small_dataset, tmp_path):
    return shutil.copytree(small_dataset.folder, tmp_path / "copy")


def all_frames(dataset):
    return dataset.frames(np.arange(len(dataset)))


def labelled(modulations, frames, transmitter=(), **channel):
    source = amc.Transmitter(modulations, **dict(transmitter))
    received = amc.Channel(**channel).process(*source.read(frames * 1024 + 50))
    return Labeller(source.settings.modulations, 1024).push(*received)


def test_the_ceiling_is_that_of_the_papers_scenario(small_dataset):
    assert np.mean(small_dataset.posteriors.argmax(1) == small_dataset.true_labels) == pytest.approx(0.89, abs=0.012)


@pytest.mark.parametrize(
    ("transmitter", "channel"),
    [
        ({}, {}),
        ({"samples_per_symbol": 5.3, "rolloff": 0.2}, {"phase": amc.Uniform(0, 6), "gain_db": amc.Uniform(-30, 30)}),
        ({}, {"carrier_offset_hz": amc.Uniform(-9e3, 9e3), "clock_offset_ppm": amc.Uniform(-500, 500)}),
        ({}, {"fading": "rician,rayleigh", "new_fade_each_frame": True}),
    ],
)
def test_posteriors_are_calibrated(transmitter, channel):
    """Only the right noise variance, gain, phase and timing make a posterior right as often as it claims."""
    batch = labelled("8PSK,16QAM,32QAM,64QAM,16APSK", 4000, transmitter, snr_db=0, **channel)
    accuracy = np.mean(batch.posteriors.argmax(1) == batch.labels)
    assert 0.5 < accuracy < 0.9
    assert batch.posteriors.max(1).mean() == pytest.approx(accuracy, abs=0.02)


@pytest.mark.parametrize("transmitter", [{}, {"samples_per_symbol": 64}, {"samples_per_symbol": 1}, {"rolloff": 0.1}])
def test_without_noise_the_cut_pulses_at_the_edges_do_not_favour_denser_classes(transmitter):
    batch = labelled("32PSK,64PSK,128PSK,256PSK", 200, transmitter, snr_db=90)
    true_posteriors = batch.posteriors[np.arange(200), batch.labels]
    assert true_posteriors.min() > 1e-4
    assert np.median(true_posteriors) > 0.95


def test_other_classes_are_one_hot():
    batch = labelled("QPSK,8PSK,FM", 30, snr_db=-15)
    np.testing.assert_array_equal(batch.posteriors[:, 2], batch.labels == 2)
    assert batch.posteriors[batch.labels < 2].max() < 1


def test_shards_are_valid_sigmf(small_dataset):
    recording = sigmf.sigmffile.fromfile(str(small_dataset.folder / "shard-00001.sigmf-meta"))
    recording.validate()
    np.testing.assert_array_equal(recording.read_samples(1024, 1024), small_dataset.frames(np.array([4097]))[0])
    assert recording.get_annotations()[1]["core:label"] == small_dataset.labels[small_dataset.true_labels[4097]]
    assert np.load(small_dataset.folder / "shard-00001.posteriors.npy", mmap_mode="r").shape == (904, 20)


@pytest.mark.parametrize(("scenario", "first", "total"), [("fading", 700, 1500), ("symbols", 5, 40)])
def test_a_resumed_capture_equals_an_unbroken_one(tmp_path, scenario, first, total):
    amc.capture(tmp_path / "resumed", scenario, first)
    resumed = amc.capture(tmp_path / "resumed", scenario, total, if_exists="resume")
    whole = amc.capture(tmp_path / "whole", scenario, total)
    np.testing.assert_array_equal(all_frames(resumed), all_frames(whole))
    np.testing.assert_array_equal(resumed.posteriors, whole.posteriors)


def test_a_killed_capture_keeps_its_finished_shards(tmp_path, small_dataset):
    arguments = [sys.executable, "-m", "gr_amcdistill", "capture", tmp_path, "--frames", "1M", "--seed", "3"]
    with subprocess.Popen(arguments) as process:
        while not (tmp_path / "shard-00001.labels.npy").exists() and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert len(amc.load_dataset(tmp_path)) >= 4096
    resumed = amc.capture(tmp_path, frames=5000, seed=3, if_exists="resume")
    np.testing.assert_array_equal(resumed.frames(np.arange(5000)), all_frames(small_dataset))


def test_a_full_disk_leaves_the_dataset_as_it_was(copy, small_dataset):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))

    run = command("capture", copy, "--frames", 9000, "--seed", 3, "--resume", preexec_fn=limit_files)
    assert "finished shards are intact" in refusal(run)
    assert amc.load_dataset(copy).fingerprint == small_dataset.fingerprint
    assert len(amc.capture(copy, frames=5100, seed=3, if_exists="resume")) == 5100


def test_nothing_is_overwritten_unasked(copy, small_dataset):
    (copy / "notes.txt").write_text("mine")
    with pytest.raises(amc.AmcError, match="already holds"):
        amc.capture(copy, frames=10)
    with pytest.raises(amc.AmcError, match="cannot be resumed"):
        amc.capture(copy, frames=6000, seed=4, if_exists="resume")
    assert amc.load_dataset(copy).fingerprint == small_dataset.fingerprint
    assert len(amc.capture(copy, frames=10, if_exists="overwrite")) == 10
    assert (copy / "notes.txt").read_text() == "mine"


def test_two_captures_cannot_share_a_folder(tmp_path):
    with DatasetWriter(tmp_path, Header(("BPSK",), 64)), pytest.raises(amc.AmcError, match="another capture"):
        amc.capture(tmp_path, frames=10)


def change_header(folder, **fields):
    (folder / "dataset.json").write_text(json.dumps(json.loads((folder / "dataset.json").read_text()) | fields))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: change_header(folder, format_version=2), "format 2"),
        (lambda folder: change_header(folder, frame_length=512), "shape"),
        (lambda folder: (folder / "dataset.json").write_text("{"), "damaged"),
        (lambda folder: (folder / "dataset.json").unlink(), "not a dataset"),
        (lambda folder: (folder / "shard-00000.sigmf-meta").unlink(), "missing"),
        (lambda folder: (folder / "shard-00001.sigmf-data").write_bytes(bytes(808)), "whole frames"),
        (lambda folder: np.save(folder / "shard-00001.posteriors.npy", np.ones((904, 3))), "posteriors have shape"),
        (lambda folder: np.save(folder / "shard-00001.labels.npy", np.array([print] * 904)), "damaged"),
    ],
)
def test_a_damaged_dataset_is_named(copy, damage, message):
    damage(copy)
    with pytest.raises(amc.AmcError, match=message):
        amc.load_dataset(copy)
