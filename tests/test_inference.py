import json

import numpy as np
import onnx
import pytest

import gr_amcdistill as amc
from gr_amcdistill.models import find_model, shipped_models
from helpers import noise, python, random_symbols, succeeded


def test_paper_awgn_is_near_the_ceiling_and_not_above_it():
    scores = amc.evaluate("paper-awgn", "awgn", 26_000)
    assert max(0.88, scores["ceiling"] - 0.005) <= scores["accuracy"] < scores["ceiling"] + 0.003
    assert scores["calibration_error"] <= 0.01
    assert scores["ceiling"] == pytest.approx(0.89, abs=0.005)
    assert not scores["trained_on_these"]


def test_a_ceiling_is_claimed_only_where_one_is_known():
    assert amc.evaluate("paper-awgn", "fading", 1000)["ceiling"] == pytest.approx(0.855, abs=0.03)
    assert amc.evaluate("symbols", frames=20)["ceiling"] is None


@pytest.mark.parametrize("name", shipped_models())
def test_shipped_models_are_small_and_say_how_they_were_made(name):
    classifier = amc.Classifier(name)
    assert classifier.path.stat().st_size < 2e6
    assert classifier.info.recipe["loss"] == ("AT_BOUNDED" if "robust" in name else "ST_ML")
    assert {"scenario", "seed", "frames"} <= set(classifier.info.recipe["data"])


@pytest.mark.parametrize("name", shipped_models())
def test_unusable_frames_get_no_label_and_spoil_no_other(name):
    classifier = amc.Classifier(name)
    frames = noise(5 * classifier.frame_length).reshape(5, -1)
    expected = classifier.predict(frames)
    frames[1, 7], frames[2, 9], frames[3] = np.nan, np.inf, 0
    found = classifier.predict(frames)
    assert np.isnan(found[1:4]).all()
    np.testing.assert_allclose(found[::4], expected[::4], atol=1e-6)


def test_classes_restrict_the_candidates(small_dataset):
    classifier = amc.Classifier("paper-awgn", classes="qam16, bpsk")
    totals = classifier.predict(small_dataset.frames(np.arange(50))).sum(axis=0)
    assert [classifier.labels[number] for number in np.flatnonzero(totals)] == ["BPSK", "16QAM"]


@pytest.mark.parametrize("label", ["BPSK", "8PSK", "8QAM-CIR", "32QAM", "64QAM", "32APSK"])
def test_the_symbols_model_needs_no_phase_gain_or_count(label):
    classifier = amc.Classifier("symbols")
    frames = np.zeros((3, classifier.frame_length), np.complex64)
    for frame, (count, factor) in zip(frames, [(600, 1), (2000, 1e-4j), (4096, 300 * np.exp(0.4j))], strict=True):
        frame[:count] = factor * (random_symbols(label, count) + noise(count, 0.004))
    assert [classifier.labels[best] for best in classifier.predict(frames).argmax(1)] == [label] * 3


def with_metadata(**fields):
    model = onnx.load(find_model("paper-awgn"))
    (entry,) = model.metadata_props
    entry.value = json.dumps(json.loads(entry.value) | fields)
    entry.key += "" if fields else "-foreign"
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"", "not an ONNX model"),
        (lambda: find_model("paper-awgn").read_bytes()[:9000], "not an ONNX model"),
        (with_metadata, "not exported by"),
        (lambda: with_metadata(format_version=2), "format 2"),
        (lambda: with_metadata(labels=["A", "B"]), "as its metadata says"),
        (lambda: with_metadata(frame_length="long"), "damaged metadata"),
    ],
)
def test_a_bad_model_is_named(tmp_path, content, message):
    (tmp_path / "bad.onnx").write_bytes(content())
    with pytest.raises(amc.AmcError, match=message):
        amc.Classifier(tmp_path / "bad.onnx")


def test_inference_and_capture_load_neither_torch_nor_gnu_radio(tmp_path):
    code = """
import os, sys, numpy, gr_amcdistill as amc
amc.evaluate("paper-awgn", amc.capture(sys.argv[1], frames=20))
amc.classify(numpy.ones(999), 1e3)
print(sorted({"torch", "onnx", "gnuradio"} & set(sys.modules)), os.environ["ORT_DISABLE_TELEMETRY"])
"""
    assert succeeded(python("-c", code, tmp_path)) == "[] 1\n"


def test_threads_change_nothing_and_a_missing_provider_is_named(small_dataset):
    frames = small_dataset.frames(np.arange(100))
    threaded = amc.Classifier(threads=2, provider="cpuExecutionProvider")
    np.testing.assert_allclose(threaded.predict(frames), amc.Classifier().predict(frames), atol=1e-4)
    for provider, message in (
        ("rknpu", "no Rknpu provider, only CPU"),
        ("CUDDA", "Did you mean CUDA"),
        ("azure", "unknown"),
    ):
        with pytest.raises(amc.AmcError, match=message):
            amc.Classifier(provider=provider)
