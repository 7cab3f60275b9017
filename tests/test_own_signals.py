"""Training on a user's own signals."""

import json
import re
import shlex

import numpy as np
import pytest

import gr_amcdistill as amc
import waveforms as made
from gr_amcdistill.datasets.labelled_spans import labelled_spans, split_spans
from helpers import ROOT, command, noise, python, refusal, succeeded, write_sigmf


def test_the_tutorial(tmp_path):
    page = (ROOT / "docs/own-signals.md").read_text()
    succeeded(python("-c", re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], cwd=tmp_path))
    train, classify = (shlex.split(line)[1:] for line in re.findall(r"^amcdistill .*", page, re.MULTILINE))
    assert "three tones" not in succeeded(command(*classify[:2], cwd=tmp_path))
    report = succeeded(command(*train, "--frames", 1000, "--epochs", 2, cwd=tmp_path))
    assert float(re.search(r"three tones +\d+ +([\d.]+)%", report)[1]) >= 90
    (line,) = succeeded(command(*classify, "--json", cwd=tmp_path)).splitlines()
    assert json.loads(line)["label"] == "three tones"
    found = amc.classify(made.five_signals(2**17)[1], 1e6, model=tmp_path / "mine.onnx")
    assert [result["label"] for result in found] == ["QPSK", "16QAM", "GFSK", "FM", "OFDM"]
    (tmp_path / "my-signals/three tones").rename(tmp_path / "my-signals/other")
    assert "would forget three tones" in refusal(command(*train[:3], "--start-from", "mine.onnx", cwd=tmp_path))


def annotated(stem, samples, *annotations):
    meta = write_sigmf(stem, samples.astype(np.complex64), captures=[{"core:sample_start": 0, "core:frequency": 1e8}])
    meta.write_text(json.dumps(json.loads(meta.read_text()) | {"annotations": annotations}))


def test_an_annotations_band_picks_its_signal_and_our_own_guesses_are_skipped(tmp_path):
    count = 2**16
    samples = 10 * made.moved(made.linear("16QAM", count, 10), -0.2) + made.moved(made.fsk(count, 20, 0.5), 0.25)
    whole = {"core:sample_start": 0, "core:sample_count": count}
    own = whole | {"core:label": "<mine>", "core:freq_lower_edge": 100.2e6, "core:freq_upper_edge": 100.3e6}
    guess = whole | {"core:label": "16QAM", "core:generator": "gr-amcdistill"}
    (tmp_path / "in").mkdir()
    annotated(tmp_path / "in/a", samples + noise(count, 0.01), own, guess)
    _, test = amc.signal_datasets(tmp_path / "in", tmp_path / "out", 100)
    assert {test.labels[label] for label in test.true_labels} == {"<mine>"}
    envelope = abs(test.frames(np.array([0]))[0, 50:1000])
    assert envelope.std() < 0.15 * envelope.mean()  # The FSK's is steady, and the stronger QAM's is not.
    assert list(labelled_spans(tmp_path / "in", None, predicted=True)) == ["<mine>", "16QAM"]
    annotated(tmp_path / "in/a", samples, guess)
    with pytest.raises(amc.AmcError, match="--use-predicted"):
        labelled_spans(tmp_path / "in", None, predicted=False)


@pytest.mark.parametrize("recordings", [1, 2, 3, 10])
def test_no_sample_is_in_two_parts_and_only_a_lone_recording_is_tested_by_time(tmp_path, recordings):
    for number in range(recordings):
        notes = [
            {"core:sample_start": start, "core:sample_count": 3000, "core:label": "a"} for start in (0, 2000, 7000)
        ]
        annotated(tmp_path / str(number), noise(10_000), *notes)
    parts = split_spans(labelled_spans(tmp_path, None, False)["a"])
    held = [{(span.recording.path, n) for span in part for n in range(span.start, span.end)} for part in parts]
    assert all(held)
    assert sum(map(len, held)) == len(set.union(*held)) == 8000 * recordings
    assert bool({path for path, _ in held[2]} & {path for path, _ in held[0] | held[1]}) == (recordings == 1)
