import json
import re
import shutil

import numpy as np
import pytest

import gr_amcdistill as amc
from gr_amcdistill.evaluation.scores import Scores
from helpers import command, refusal, succeeded


def test_calibration_and_confusion_against_values_worked_by_hand(small_dataset):
    batch = small_dataset.shard(0)[np.arange(4)]
    batch.labels = np.array([0, 0, 1, 1])
    scores = Scores(["A", "B"], np.arange(2), has_ceiling=False)
    scores.add(batch, np.array([[0.9, 0.1], [0.9, 0.1], [0.7, 0.3], [0.3, 0.7]]))
    summary = scores.summary()
    assert (summary["accuracy"], summary["confusion"]) == (0.75, [[2, 0], [1, 1]])
    assert summary["calibration_error"] == pytest.approx((2 * 0.1 + 2 * 0.2) / 4)


def test_the_report_compares_models_and_keeps_text_as_text(tmp_path):
    name = "<img src=x onerror=alert(1)> $\\bad$.onnx"
    shutil.copy(amc.Classifier("paper-awgn-robust").path, tmp_path / name)
    arguments = ["evaluate", "--model", "paper-awgn", "--model", name, "--frames", 200, "--report", "out/r.html"]
    lines = succeeded(command(*arguments, "--attack", "fgsm", "--spr-db", "15 dB", "--json", cwd=tmp_path)).splitlines()
    results = json.loads((tmp_path / "out/r.json").read_text())
    assert results == list(map(json.loads, lines))
    for result in results:
        assert result["by_spr"]["robust_accuracy"]["fgsm"][1] == result["robust_accuracy"] < result["accuracy"]
    page = (tmp_path / "out/r.html").read_text()
    assert f"{results[1]['robust_accuracy']:.1%}" in page
    assert "<img src=x" not in page
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * 5
    assert "already exists" in refusal(command(*arguments, cwd=tmp_path))


def test_a_reproduction_resumes_and_will_not_mix_protocols(tmp_path):
    arguments = (
        "reproduce ml-distillation --scenarios awgn --seeds 1 --frames 400 --test-frames 200 --attacked-frames 50"
    )
    first = succeeded(command(*arguments.split(), "--methods", "at_ml", cwd=tmp_path))
    run = json.loads((tmp_path / "runs/ml-distillation-compact/awgn-AT_ML-0.json").read_text())
    assert re.search(rf"AT_ML +\| 1 +\| {100 * run['accuracy']:.1f} .*\| 67.0 +\| 59.4", first)
    again = succeeded(command(*arguments.split(), "--methods", "at_ml", cwd=tmp_path))
    assert "seed 0" in first
    assert first.endswith(again)
    assert "seed 0" not in again
    assert "epochs 2, not 9" in refusal(command(*arguments.split(), "--epochs", 9, cwd=tmp_path))
