"""`amcdistill live` and the radio examples, through the real gr-soapy source and a driver that replays a file."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
import sigmf
from gnuradio import gr

import gr_amcdistill as amc
import waveforms as made
from flowgraphs import results, run, source, tag
from gr_amcdistill import blocks
from gr_amcdistill.cli import radios
from gr_amcdistill.datasets.labelled_spans import labelled_spans
from helpers import ROOT, command, link, noise, python, refusal, succeeded, write_sigmf

TRUTH = {-0.25: "QPSK", 0.2: "FM"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("radio")
    build = ["c++", "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", ROOT / "tests/replay_driver.cpp", "-lSoapySDR"]
    prefix = [f"-isystem{sys.base_prefix}/include", f"-L{sys.base_prefix}/lib"] * (sys.base_prefix != "/usr")
    subprocess.run([*build, *prefix, "-o", folder / "libreplaySupport.so"], check=True)
    count = 2**19
    band = made.moved(made.linear("QPSK", count, 16), -0.25) + made.moved(made.fm(count, 0.005, 0.01), 0.2)
    samples = (band + noise(count, 0.1)).astype(np.complex64)
    (0.1 * samples).tofile(folder / "band.cf32")
    np.clip(0.6 * samples.view(np.float32), -1, 1).tofile(folder / "loud.cf32")
    return folder


@pytest.fixture(autouse=True)
def driver(folder, monkeypatch):
    monkeypatch.setenv("SOAPY_SDR_PLUGIN_PATH", str(folder))


def listening(folder, *options, device="", file="band.cf32"):
    radio = f"driver=replay,file={folder / file}{device}"
    return ["live", "--device", radio, "--frequency", "433.92 MHz", "--sample-rate", "1M", *options]


def finals(output):
    return [result for result in map(json.loads, output.splitlines()) if result["final"]]


def test_a_radio_is_set_up_heard_and_saved(folder, tmp_path):
    options = ["--gain", "28 dB", "--ppm", -12.5, "--duration", 1, "--json", "--save", tmp_path / "heard"]
    ended = command(*listening(folder, *options, device=f",log={tmp_path / 'log'}"))
    found = finals(succeeded(ended))
    settings = {name: float(value) for name, value in map(str.split, (tmp_path / "log").read_text().splitlines())}
    assert settings == {"rate": 1e6, "ppm": -12.5, "frequency": 433.92e6, "automatic": 0, "gain": 28}
    assert {round(r["frequency_hz"] / 1e6 - 433.92, 2): r["label"] for r in found} == TRUTH
    assert "Clipping" not in ended.stderr

    saved = sigmf.fromfile(tmp_path / "heard.sigmf-meta")
    saved.validate()
    np.testing.assert_array_equal(saved.read_samples(), np.resize(np.fromfile(folder / "band.cf32", "c8"), 10**6))
    edges = {note["core:label"]: note["core:freq_lower_edge"] for note in saved.get_annotations()}
    assert edges == {r["label"]: r["frequency_hz"] - r["bandwidth_hz"] / 2 for r in found}
    assert {note["core:sample_count"] for note in saved.get_annotations()} == {10**6}
    assert "already exists" in refusal(command(*listening(folder, *options)))


def test_an_overflow_starts_afresh_and_clipping_is_reported(folder):
    ended = command(*listening(folder, "--duration", 0.8, "--json", device=",overflow=400000", file="loud.cf32"))
    spans = [(r["start_sample"], r["sample_count"]) for r in finals(succeeded(ended)) if r["label"] == "QPSK"]
    assert spans == [(0, 400_000), (400_000, 400_000)]
    assert "Clipping" in ended.stderr


def test_the_table_runs_in_a_terminal_until_it_is_interrupted(folder):
    screen, terminal = pty.openpty()
    arguments = [sys.executable, "-m", "gr_amcdistill", *listening(folder)]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "80"}
    # Tests that run as a background job would pass their deafness to Ctrl-C on.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(arguments, stdout=terminal, env=environment) as process:
        signal.signal(signal.SIGINT, before)
        os.close(terminal)
        shown = b""
        while not re.search(rb"433\.6[67]\d* MHz.*QPSK", shown):
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        with suppress(OSError):  # Its end closes the terminal.
            while os.read(screen, 4096):
                pass
        assert process.wait(60) == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--sample-rate", "20M"], "offers 225,000 to 3,200,000"),
        (["--frequency", "433.92"], "offers 24,000,000 to"),
        (["--gain", "90"], "offers 0 to 50"),
        (["--device", "driver=nonesuch"], "no nonesuch driver"),
        (["--device", "serial=1"], "must name a driver"),
        (["--model", "paper-awgn"], "synchronised"),
    ],
)
def test_what_a_radio_cannot_do_is_one_line(folder, options, cause):
    assert cause in refusal(command(*listening(folder, "--duration", 0.1, *options)))


def test_a_radio_that_is_unplugged_ends_with_an_error(folder):
    ended = command(*listening(folder, "--json", device=",unplugged=300000"))
    assert ended.returncode == 1
    assert "stopped giving samples" in ended.stderr
    assert sorted(result["label"] for result in finals(ended.stdout)) == ["FM", "QPSK"]


def test_the_simulated_band():
    found = finals(succeeded(command("live", "--simulate", "--sample-rate", "600k", "--duration", 2, "--json")))
    assert {"FM", "QPSK", "16QAM", "OFDM", "OOK"} <= {result["label"] for result in found}


def usb_radio(root, driver=True, node=True, claimed_by=None):
    if driver:
        (root / "usr/lib/x86_64-linux-gnu/SoapySDR/modules0.8").mkdir(parents=True)
        (root / "usr/lib/x86_64-linux-gnu/SoapySDR/modules0.8/librtlsdrSupport.so").touch()
    (device := root / "sys/bus/usb/devices/1-2").joinpath("1-2:1.0").mkdir(parents=True)
    for name, value in {"idVendor": "0bda", "idProduct": "2838", "busnum": 1, "devnum": 7}.items():
        (device / name).write_text(f"{value}\n")
    if node:
        (root / "dev/bus/usb/001/007").mkdir(parents=True)
    if claimed_by:
        (root / claimed_by).mkdir()
        (device / "1-2:1.0/driver").symlink_to(root / claimed_by)
    return device


@pytest.mark.parametrize(
    ("fault", "state", "advice"),
    [
        ({}, "ok", ""),
        ({"driver": False}, "BROKEN", "apt install soapysdr-module-rtlsdr"),
        ({"node": False}, "BROKEN", "udev"),
        ({"claimed_by": "dvb_usb_rtl28xxu"}, "BROKEN", "modprobe -r"),
        (None, "absent", "Plug one in"),
    ],
)
def test_the_doctor_tells_a_radios_faults_apart(tmp_path, fault, state, advice):
    device = usb_radio(tmp_path, **fault or {})
    if fault is None:
        (device / "idVendor").write_text("046d\n")
    (finding,) = radios.findings(tmp_path)
    assert finding.state == state
    assert advice in finding.advice


WINDOW = """
import time
from PyQt5 import Qt
from {name} import {name}

def wait_for(*labels):
    while not set(labels) <= {{caption.split()[0] for caption in window.waterfall.widget.captions}}:
        application.processEvents()
        time.sleep(0.02)

application = Qt.QApplication([])
window = {name}(samp_rate=1e6, {options})
window.start()
window.show()
wait_for("QPSK", "FM")
{steps}
window.stop()
window.wait()
"""
RETUNE = """
window.set_attacking(True)
window.set_freq_mhz(145)
while not any(abs(result["frequency_hz"] - 144.75e6) < 5e3 for result in window.waterfall.results.values()):
    time.sleep(0.02)
assert window.radio.get_frequency(0) == 145e6 and window.injector.achieved_spr_db() > 19
"""


@pytest.mark.parametrize("name", ["live_simulated", "live_soapy", "live_rtlsdr"])
def test_each_example_puts_labels_on_its_waterfall(folder, tmp_path, name):
    succeeded(command("grc", "--compile", "-o", tmp_path, ROOT / "examples" / f"{name}.grc"))
    script, file = tmp_path / f"{name}.py", f"file={folder / 'band.cf32'}"
    script.write_text(script.read_text().replace("driver=rtlsdr", f"driver=replay,{file}"))
    options, steps = (f"driver='replay', device={file!r}", RETUNE) if name == "live_soapy" else ("", "")
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "HOME": str(tmp_path)}
    succeeded(python("-c", WINDOW.format(name=name, options=options, steps=steps), cwd=tmp_path, env=environment))


def test_real_time_sheds_work_counts_it_and_keeps_the_streams_count():
    samples, found = made.five_signals(2**20)[1], []
    graph, classifier = gr.top_block(), blocks.signal_classifier(2.4e6, realtime=True, on_result=found.append)
    feed = source(samples)
    feed.set_repeat(True)
    graph.connect(feed, classifier)
    graph.start()
    while not any(result["start_sample"] > 2**24 for result in found):
        classifier.ended.wait(0.02)
    graph.stop()
    graph.wait()
    assert 2**22 < classifier.skipped_samples < feed.nitems_written(0)
    assert {result["id"] for result in found} == {result["id"] for result in found if result["final"]}


def test_a_rate_change_starts_afresh():
    samples = link("QPSK", 20_000)
    found = results(blocks.signal_classifier(1e6), source(samples, [tag(63_000, "rx_rate", 2e6)]))
    assert [round(result["symbol_rate"] * 6.3, -3) for result in found] == [1e6, 2e6]


def test_the_recorder_follows_retunes(tmp_path):
    samples = noise(5000)
    run(source(samples, [tag(3000, "rx_freq", 2e8)]), blocks.sigmf_recorder(tmp_path / "a b.sigmf-meta", 1e6, 1e8))
    recording = amc.open_recording(tmp_path / "a b")
    assert recording.captures == [(0, 1e8), (3000, 2e8)]
    np.testing.assert_array_equal(recording.read(0, 5000), samples)


def test_a_file_is_drawn_and_annotated_and_nothing_of_the_users_is_lost(tmp_path):
    from matplotlib.image import imread

    meta = write_sigmf(tmp_path / "a $x_{", link("16QAM"), **{"core:author": "Zoë"})
    own = {"core:sample_start": 5, "core:label": "mine"}
    meta.write_text(json.dumps(json.loads(meta.read_text()) | {"annotations": [own]}))
    for _ in range(2):
        succeeded(command("classify", meta, "--annotate", "--plot", tmp_path / "a.png", "--overwrite"))
    content = json.loads(meta.read_text())
    assert content["global"]["core:author"] == "Zoë"
    assert [note["core:label"] for note in content["annotations"]] == ["16QAM", "mine"]
    assert imread(tmp_path / "a.png").shape[:2] == (750, 1200)  # the waterfall, and a row of constellations
    assert "already exists" in refusal(command("classify", meta, "--plot", tmp_path / "a.png"))
    assert "must end in" in refusal(command("classify", meta, "--plot", tmp_path / "a.txt"))


def test_the_example_records_a_signal_with_a_typed_label(folder, tmp_path):
    succeeded(command("grc", "--compile", "-o", tmp_path, ROOT / "examples/capture_own_signal.grc"))
    script = tmp_path / "capture_own_signal.py"
    script.write_text(script.read_text().replace("driver=rtlsdr", f"driver=replay,file={folder / 'band.cf32'}"))
    for label in ("it's/mine", "other"):
        succeeded(python(script, "--label", label, "--seconds", 0.2, cwd=tmp_path))
    spans = labelled_spans(tmp_path / "my-signals", None, predicted=False)
    assert {label: (span.start, span.end) for label, (span,) in spans.items()} == dict.fromkeys(spans, (0, 204_800))
    assert list(spans) == ["it's/mine", "other"]
    assert spans["other"][0].recording.captures == [(0, 433.8e6)]
