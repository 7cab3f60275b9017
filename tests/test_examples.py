import os
import re

import numpy as np
import pytest
import soundfile
import yaml

import gr_amcdistill as amc
from gr_amcdistill import blocks
from helpers import ROOT, command, link, python, refusal, succeeded

EXAMPLES = ROOT / "examples"


def compiled(name, folder):
    succeeded(command("grc", "--compile", "-o", folder, EXAMPLES / f"{name}.grc"))
    return folder / f"{name}.py"


def test_the_capture_flowgraph_feeds_the_training_script(tmp_path):
    succeeded(python(compiled("capture", tmp_path), "--frames", 900, cwd=tmp_path))
    assert len(amc.load_dataset(tmp_path / "dataset")) == 900
    succeeded(python(EXAMPLES / "train_from_capture.py", "dataset", "--epochs", 1, cwd=tmp_path))
    assert len(amc.Classifier(tmp_path / "runs/model-1.onnx").labels) == 20
    assert "not a dataset" in refusal(python(EXAMPLES / "train_from_capture.py", "missing", cwd=tmp_path))


@pytest.mark.parametrize("scenario", ["varied", "fading", "uvlc"])
def test_the_other_capture_flowgraphs_are_their_scenarios(tmp_path, scenario):
    succeeded(python(compiled(f"capture_{scenario}", tmp_path), "--frames", 100, cwd=tmp_path))
    stored, expected = amc.load_dataset(tmp_path / f"dataset-{scenario}"), amc.capture(tmp_path / "own", scenario, 100)
    np.testing.assert_allclose(
        stored.frames(np.arange(100)), expected.frames(np.arange(100)), 0, 1e-5 * (scenario == "uvlc")
    )


WINDOW = """
import time
from PyQt5 import Qt
from {name} import {name}

def shown(display, label="16QAM"):
    names, bars = (display.widget.findChildren(kind) for kind in (Qt.QLabel, Qt.QProgressBar))
    return sum(bar.value() for name, bar in zip(names, bars) if name.text() == label)

def wait_until(condition):
    while not condition():
        application.processEvents()
        time.sleep(0.02)

application = Qt.QApplication([])
window = {name}()
window.start()
time.sleep(1)
{steps}
window.stop()
window.wait()
"""
STEPS = {
    "compare_under_attack": """
wait_until(lambda: shown(window.robust_display) > shown(window.standard_display) + 30)
window.set_attacking(False)
wait_until(lambda: shown(window.standard_display) > 90)
""",
    "underwater_link": """
wait_until(lambda: shown(window.display, "32APSK") == 100)
window.set_voltage_mv(100)
wait_until(lambda: shown(window.display, "32APSK") < 90)
window.set_modulation("PAM4")
wait_until(lambda: shown(window.display, "PAM4") > 95)
""",
}


@pytest.mark.parametrize("name", STEPS)
def test_a_window_follows_its_controls(tmp_path, name):
    compiled(name, tmp_path)
    code = WINDOW.format(name=name, steps=STEPS[name])
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "HOME": str(tmp_path)}
    succeeded(python("-c", code, cwd=tmp_path, env=environment))


def test_the_training_script_captures_if_it_is_given_no_dataset(tmp_path):
    output = succeeded(python(EXAMPLES / "train_from_capture.py", "--frames", 900, "--epochs", 1, cwd=tmp_path))
    assert re.search(r"Bayes ceiling is 8[89]\.\d%", output)


def test_the_training_script_trains_a_student_too(tmp_path):
    script = EXAMPLES / "train_from_capture.py"
    output = succeeded(python(script, "--method", "cikd", "--frames", 768, "--epochs", 1, cwd=tmp_path))
    assert "teacher epoch 1" in output
    assert float(re.search(r"accuracy is ([\d.]+)%", output)[1]) > 70


def test_the_simulated_link(tmp_path):
    output = succeeded(python(compiled("classify_simulated_link", tmp_path)))
    assert re.findall(r"label \. (\w+)", output) == ["BPSK", "16QAM", "32APSK", "GFSK", "FM"]


def test_the_recording(tmp_path):
    soundfile.write(tmp_path / "it's.wav", 0.2 * link("16APSK").view(np.float32).reshape(-1, 2), 48000)
    output = succeeded(python(compiled("classify_recording", tmp_path), "--path", tmp_path / "it's.wav"))
    assert re.findall(r"label \. (\w+)", output) == ["16APSK"]


def test_a_generated_script_fails_in_one_line(tmp_path):
    assert "no model file" in refusal(python(compiled("classify_simulated_link", tmp_path), "--model", "missing"))
    script = compiled("capture", tmp_path)
    succeeded(python(script, "--frames", 10, cwd=tmp_path))
    run = python(script, "--frames", 20, "--seed", 1, cwd=tmp_path)
    assert run.returncode == 1
    assert "cannot be resumed" in run.stdout + run.stderr


def test_the_demo(tmp_path):
    output = succeeded(python(EXAMPLES / "demo.py", "--frames", 10_000, "--epochs", 3, cwd=tmp_path))
    accuracy, ceiling = map(float, re.search(r"Accuracy (.+)%, beside a Bayes ceiling of ([\d.]+)%", output).groups())
    assert 60 < accuracy < ceiling < 91


@pytest.mark.parametrize("path", sorted((ROOT / "grc").iterdir()), ids=lambda path: path.name)
def test_every_grc_callback_is_a_setter_and_every_parameter_is_used(path):
    definition = yaml.safe_load(path.read_text())
    block = getattr(blocks, definition["id"].removeprefix("amcdistill_"))
    assert all(hasattr(block, call.split("(")[0]) for call in definition["templates"].get("callbacks", []))
    unused = [p["id"] for p in definition["parameters"] if f"${{{p['id']}}}" not in definition["templates"]["make"]]
    assert unused in ([], ["class_count"], ["gui_hint"])
