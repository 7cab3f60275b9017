"""Public datasets, other people's models, and a user's own constellation."""

import json
import os
import pickle

import h5py
import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper

import gr_amcdistill as amc
from helpers import command, noise, python, random_symbols, refusal, shaped, succeeded


def frames_of(label, count, length, seed):
    return shaped(random_symbols(label, count * length // 8, seed), 8).astype(np.complex64).reshape(count, length)


def radioml_2016(count):
    names = {"BPSK": "BPSK", "QAM16": "16QAM"}
    frames = {(name, snr): 0.01 * frames_of(names[name], count, 128, snr) for name in names for snr in (0, 18)}
    return {key: np.stack([value.real, value.imag], axis=1) for key, value in frames.items()}


@pytest.mark.parametrize("protocol", [2, 5])
def test_radioml_2016_keeps_each_frame_with_its_label(tmp_path, protocol):
    content = radioml_2016(10)
    (tmp_path / "RML2016.10a_dict.pkl").write_bytes(pickle.dumps(content, protocol))
    dataset = amc.load_dataset(tmp_path / "RML2016.10a_dict.pkl")
    assert (dataset.labels, len(dataset), len(dataset.held_out)) == (("BPSK", "16QAM"), 32, 8)
    found = {
        (frame.tobytes(), part.labels[label], snr)
        for part in (dataset, dataset.held_out)
        for batch in part
        for frame, label, snr in zip(batch.frames, batch.labels, batch.parameters["snr_db"], strict=True)
    }
    assert found == {
        (frame.T.tobytes(), name.replace("QAM16", "16QAM"), snr)
        for (name, snr), group in content.items()
        for frame in group
    }


def test_radioml_trains_and_is_scored_on_what_did_not(tmp_path):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(radioml_2016(200), 2))
    succeeded(command("train", "a.pkl", "--epochs", 3, "--batch-size", 16, cwd=tmp_path))
    scores = json.loads(
        succeeded(command("evaluate", "--model", "model.onnx", "--dataset", "a.pkl", "--json", cwd=tmp_path))
    )
    assert (scores["frames"], scores["ceiling"], scores["trained_on_these"]) == (160, None, False)
    assert scores["accuracy"] > 0.9


def test_a_pickle_runs_no_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "a.pkl").write_bytes(pickle.dumps({("BPSK", 0): Touch()}))
    with pytest.raises(amc.AmcError, match="only arrays"):
        amc.load_dataset(tmp_path / "a.pkl")
    assert not (tmp_path / "ran").exists()


@given(st.integers(0, 300), st.binary(min_size=1, max_size=3))
def test_a_damaged_pickle_is_read_or_refused(tmp_path_factory, place, value):
    content = bytearray(pickle.dumps(radioml_2016(3), 3))
    content[place : place + len(value)] = value
    (path := tmp_path_factory.mktemp("fuzz") / "a.pkl").write_bytes(content)
    try:
        outcome = next(iter(amc.load_dataset(path))).frames.dtype == np.complex64
    except amc.AmcError:
        outcome = True
    assert outcome


def test_radioml_2018_has_the_corrected_class_order(tmp_path):
    classes = np.repeat(np.arange(24), 5)
    with h5py.File(tmp_path / "GOLD.hdf5", "w") as file:
        file["X"], file["Y"] = (
            np.ones((120, 1024, 2), "f4") * [1, -1] * classes[:, None, None],
            np.eye(24, dtype=int)[classes],
        )
        file["Z"] = -classes[:, None]
    batch = next(iter(dataset := amc.load_dataset(tmp_path / "GOLD.hdf5")))
    assert [dataset.labels[n] for n in (0, 1, 3, 12, 21, 22)] == ["OOK", "4ASK", "BPSK", "16QAM", "FM", "GFSK"]
    np.testing.assert_array_equal(batch.frames[:, 7], batch.labels * (1 - 1j))
    np.testing.assert_array_equal(batch.parameters["snr_db"], -batch.labels)


def foreign(path, shape, softmax=False, external=False):
    """Its logits are ten times the mean square of I, and of Q."""
    axis = 1 if shape[-1] == 2 else -1
    nodes = [
        helper.make_node("Mul", ["x", "x"], ["squares"]),
        helper.make_node("ReduceMean", ["squares"], ["means"], axes=[axis]),
        helper.make_node("Flatten", ["means"], ["flat"]),
        helper.make_node("MatMul", ["flat", "weights"], ["logits"]),
        helper.make_node("Softmax" if softmax else "Identity", ["logits"], ["y"]),
    ]
    ends = [[helper.make_tensor_value_info(name, 1, size)] for name, size in (("x", shape), ("y", [shape[0], 2]))]
    weights = onnx.numpy_helper.from_array(10 * np.eye(2, dtype="f4"), "weights")
    model = helper.make_model(
        helper.make_graph(nodes, "g", *ends, [weights]), opset_imports=[helper.make_opsetid("", 13)]
    )
    model.ir_version = 8
    onnx.save(model, path, save_as_external_data=external, size_threshold=0)
    return path


@pytest.mark.parametrize("shape", [["N", 2, 64], [1, 64, 2], [3, 1, 2, 64], ["N", 2, "L"]])
@pytest.mark.parametrize("softmax", [False, True])
def test_any_layout_batch_and_output(tmp_path, shape, softmax):
    path, frames = foreign(tmp_path / "m.onnx", shape, softmax, external=softmax), 7 * noise(640).reshape(10, 64)
    model = amc.Classifier(path, labels="bpsk, mine", normalisation="unit-power", frame_length=64)
    lead = 10 * (frames.real**2 - frames.imag**2).mean(axis=1) / (abs(frames) ** 2).mean(axis=1)
    assert model.labels == ["BPSK", "mine"]
    np.testing.assert_allclose(model.predict(frames)[:, 0], 1 / (1 + np.exp(-lead)), atol=1e-4)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        (["N", 2, 64], {"labels": None}, "--labels"),
        (["N", 2, 64], {"normalisation": None}, "--normalisation"),
        (["N", 2, 64], {"labels": "a,b,c"}, "2 values for a frame, and there are 3 labels"),
        (["N", 2, "L"], {}, "--frame-length"),
        (["N", 1, 1, 2, 64], {}, "must take floats of shape"),
    ],
)
def test_what_a_foreign_model_lacks_is_named(tmp_path, shape, options, message):
    with pytest.raises(amc.AmcError, match=message):
        amc.Classifier(foreign(tmp_path / "m.onnx", shape), **{"labels": "a,b", "normalisation": "none"} | options)


def test_a_foreign_model_is_evaluated(tmp_path):
    (tmp_path / "s.toml").write_text('frame_length = 64\n[transmitter]\nmodulations = "BPSK"\n[channel]\nsnr_db = 10')
    options = [
        "evaluate",
        "--model",
        foreign(tmp_path / "m.onnx", [1, 2, 64]),
        "--scenario",
        tmp_path / "s.toml",
        "--json",
    ]
    assert "--labels" in refusal(command(*options))
    for labels, accuracy in (("BPSK,<b>", 1), ("<b>,BPSK", 0)):
        scores = json.loads(succeeded(command(*options, "--frames", 50, "--labels", labels, "--normalisation", "none")))
        assert scores["accuracy"] == accuracy


OWN = """
[constellations]
triangle = [[2, 0], [-1, 1.732], [-1, -1.732]]
[transmitter]
modulations = ["triangle", "QPSK", "8PSK"]
[channel]
snr_db = 4
phase = {from = 0, to = 6.28}
"""


def test_an_own_constellation_goes_through_every_step_each_in_a_new_process(tmp_path):
    (tmp_path / "own.toml").write_text(OWN)
    succeeded(command("capture", "data", "--scenario", "own.toml", "--frames", 1200, cwd=tmp_path))
    (tmp_path / "own.toml").unlink()
    succeeded(command("train", "data", "--epochs", 3, "--batch-size", 32, cwd=tmp_path))
    code = """
import gr_amcdistill as amc
amc.load_model("model.onnx")
scores = amc.evaluate("model.onnx", frames=300)
assert scores["ceiling"] > 0.99 and scores["by_class"]["triangle"]["accuracy"] > 0.9, scores
"""
    succeeded(python("-c", code, cwd=tmp_path))


@pytest.mark.parametrize(("name", "points"), [("qam16", [1, -1]), ("a", [1, 1]), ("a", "text"), ("a", [1, np.nan])])
def test_a_bad_constellation_is_refused(name, points):
    with pytest.raises(amc.AmcError, match=r"name of ours|different points"):
        amc.add_constellation(name, points)
