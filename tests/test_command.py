import json
import os

import numpy as np
import pytest

from helpers import command, link, noise, refusal, succeeded

KEYS = [
    "start_sample",
    "sample_count",
    "offset_hz",
    "bandwidth_hz",
    "frequency_hz",
    "symbol_rate",
    "snr_db",
    "label",
    "confidence",
    "family",
    "family_confidence",
    "probabilities",
]


def test_classify_prints_json_or_a_table(tmp_path):
    (link("8PSK").view(np.float32) * 40 + 127.5).round().astype(np.uint8).tofile(tmp_path / "my capture.bin")
    arguments = ["classify", tmp_path / "my capture.bin", "--datatype", "cu8", "--sample-rate", "2.52 MHz"]
    result = json.loads(succeeded(command(*arguments, "--json")))
    assert list(result) == KEYS
    assert (result["label"], result["symbol_rate"]) == ("8PSK", pytest.approx(400e3, rel=1e-3))
    heading, row = succeeded(command(*arguments, "--frequency", "433.92M")).splitlines()
    assert "Symbol rate" in heading
    assert all(part in row for part in ("8PSK", "400 kBd", "434.19"))


def test_noise_prints_nothing_and_succeeds(tmp_path):
    noise(50_000).tofile(tmp_path / "noise.cf32")
    assert succeeded(command("classify", tmp_path / "noise.cf32", "--sample-rate", "1e6", "--json")) == ""


def test_capture_train_evaluate(tmp_path):
    assert "3,000 frames" in succeeded(command("capture", "data", "--frames", "3k", cwd=tmp_path))
    assert "epoch 2" in succeeded(command("train", "data", "--epochs", 2, "--batch-size", 32, cwd=tmp_path))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "model.onnx"]
    assert "already exists" in refusal(command("train", "data", cwd=tmp_path))
    scores = json.loads(
        succeeded(command("evaluate", "--model", "model.onnx", "--frames", 999, "--json", cwd=tmp_path))
    )
    assert scores["frames"] == 999
    assert 0.5 < scores["accuracy"] < scores["ceiling"]
    assert "flatters" in succeeded(command("evaluate", "--model", "model.onnx", "--dataset", "data", cwd=tmp_path))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("classify missing.wav", "no file"),
        ("classify a.cf32", "Pass --sample-rate"),
        ("classify a.cf32 --sample-rate fast", "not a number"),
        ("classify a.cf32 --sample-rate -1", "sample rate must be"),
        ("classify a.cf32 --symbols --model a.cf32", "not an ONNX model"),
        ("classify a.cf32 --symbols --classes QPSX", "Did you mean QPSK"),
        ("capture new --scenario awng", "Did you mean awgn"),
        ("capture new --frames 0", "frames must be"),
        ("capture a.cf32", "a.cf32"),
        ("capture new --part 2", "like 2/4"),
        ("capture new --part 5/4", "the part must be"),
        ("capture new --scenario missing.toml", "No such file"),
        ("evaluate --attack pdg", "Did you mean pgd"),
        ("evaluate --spr-db 10", "needs an attack"),
        ("evaluate --model symbols --attack pgd", "reads symbols"),
        ("evaluate --report out.pdf", "must end in .html"),
        ("reproduce ml-distillation --methods ST_LM", "Did you mean"),
        ("train missing", "not a dataset"),
        ("evaluate --model symbols --scenario awgn", "reads frames of 4096 symbols"),
        ("evaluate --scenario awgn-psk", "does not know 16PSK"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(tmp_path, arguments, message):
    noise(100).tofile(tmp_path / "a.cf32")
    assert message in refusal(command(*arguments.split(), cwd=tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == ["a.cf32"]


def test_doctor_tells_a_sound_set_up_from_a_broken_one(tmp_path):
    assert "runs our blocks" in succeeded(command("doctor"))
    (tmp_path / "gnuradio").mkdir()
    (tmp_path / "gnuradio/__init__.py").write_text("raise ImportError('numpy.core.multiarray failed to import')")
    run = command("doctor", env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert run.returncode == 1
    assert "pip install 'numpy<2'" in run.stdout
