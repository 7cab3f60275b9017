import re
import shlex

import numpy as np
import pytest

import gr_amcdistill as amc
from helpers import ROOT, command, noise, python, random_symbols, succeeded, write_sigmf


def save(path, symbols):
    path.parent.mkdir(parents=True, exist_ok=True)
    symbols.astype(np.complex64).tofile(path)


def counting(first, count=4000):
    """Each symbol's size tells which it is."""
    return (first + np.arange(count)) * np.exp(2j * np.arange(count))


def numbers(dataset, rows):
    return set(abs(dataset.frames(rows)).round().astype(int).ravel().tolist())


def test_the_tutorial(tmp_path):
    page = (ROOT / "docs/underwater.md").read_text().partition("## Your own link")[2].partition("\n## ")[0]
    succeeded(python("-c", re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], cwd=tmp_path))
    lines = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1].splitlines()
    trained, classified = (succeeded(command(*shlex.split(line, comments=True)[1:], cwd=tmp_path)) for line in lines)
    assert re.search(r"Condition +Frames +Teacher +Student\n +200mV.*\n +1000mV +\d+ +100.0% +100.0%\n +All", trained)
    assert re.search(r"16QAM +>99%", classified)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["tank", "tank.onnx"]


@pytest.mark.parametrize("recordings", [1, 2, 5])
def test_no_symbol_both_trains_and_tests(tmp_path, recordings):
    for number in range(2 * recordings):
        save(tmp_path / "in" / "ab"[number % 2] / f"{number}.cf32", counting(1 + 4000 * number))
    learn, test = amc.recorded_datasets(tmp_path / "in", tmp_path / "out", images=100)
    parts = numbers(learn, np.arange(120)), numbers(learn, np.arange(120, 140)), numbers(test, np.arange(len(test)))
    assert sum(map(len, parts)) == len(set.union(*parts)) > 2000 * recordings
    assert len(parts[2]) == 128 * len(test)
    files = [{(number - 1) // 4000 for number in part} for part in parts]
    assert files[0].isdisjoint(files[2]) == (recordings == 5)


def test_folders_as_people_keep_them(tmp_path):
    symbols, root = random_symbols("16QAM", 2000) + noise(2000, 0.01), tmp_path / "in"
    save(root / "1000 mV/qam16/run.CF32", symbols)
    save(root / "1000 mV/Étoile/run.cfile", np.where(np.arange(2000) == 500, np.nan, symbols))
    (root / "200 mV/16-QAM").mkdir(parents=True)
    write_sigmf(root / "200 mV/16-QAM/run", symbols.tobytes(), rate=None)
    (root / "200 mV/Étoile").mkdir()
    np.save(root / "200 mV/Étoile/run.npy", np.stack([symbols.real, symbols.imag]).astype(float))
    for clutter in (
        "README.md",
        "200 mV/.DS_Store",
        "200 mV/16-QAM/eye.jpeg",
        "200 mV/16-QAM/README",
        "1000 mV/qam16/._run.CF32",
    ):
        (root / clutter).write_text("not symbols")
    learn, test = amc.recorded_datasets(root, tmp_path / "out", images=10, passed_over=(others := []).append)
    assert [path.name for path in others] == ["README", "eye.jpeg"]
    assert (learn.labels, list(dict.fromkeys(test.conditions))) == (("16QAM", "Étoile"), ["200 mV", "1000 mV"])
    frames = test.frames(np.arange(12)).reshape(4, -1)
    assert (frames == frames[0]).all()
    assert np.isfinite(learn.frames(np.arange(len(learn)))).all()


@pytest.mark.parametrize(
    ("path", "symbols", "message"),
    [
        ("b/short.cf32", counting(1, 500), "holds 500 symbols, and needs at least 1,280"),
        ("b/steady.cf32", np.ones(4000), "steady.cf32 is mostly NaN, silent or constant"),
        ("b/run.bin", counting(1), "--datatype"),
        ("b/c/run.cf32", counting(1), "throughout"),
        ("a/more.cf32", counting(1), "at least two classes"),
    ],
)
def test_what_cannot_be_learned_is_named(tmp_path, path, symbols, message):
    save(tmp_path / "in/a/run.cf32", counting(1))
    save(tmp_path / "in" / path, symbols)
    with pytest.raises(amc.AmcError, match=message):
        amc.recorded_datasets(tmp_path / "in", tmp_path / "out")


def test_the_shipped_model_goes_on_to_learn_some_of_its_classes(tmp_path):
    for label in ("16APSK", "QPSK"):
        save(tmp_path / "in" / label / "run.bin", random_symbols(label, 3000) + noise(3000, 0.01))
    arguments = "train --symbols in --datatype cf32 --start-from uvlc --images 20 --epochs 1"
    assert re.search(r"All +12 +100.0%", succeeded(command(*arguments.split(), cwd=tmp_path)))
    with pytest.raises(amc.AmcError, match="Name a --dataset"):
        amc.evaluate(tmp_path / "model.onnx")
    with pytest.raises(amc.AmcError, match="does not know 16APSK"):
        amc.recorded_datasets(tmp_path / "in", tmp_path / "out", datatype="cf32", labels=["QPSK", "8PSK"])
