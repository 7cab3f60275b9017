"""Ways to run the product as users do, and signals made without it."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

import gr_amcdistill as amc

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not (SHARED / "recordings").is_dir(), reason="../shared is absent")


def python(*arguments, **options):
    return subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=200, **options
    )


def command(*arguments, **options):
    return python("-m", "gr_amcdistill", *arguments, **options)


def succeeded(run):
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def refusal(run):
    """The one line that a failed command printed."""
    assert run.returncode != 0
    assert run.stdout == ""
    (line,) = run.stderr.splitlines()
    assert line.startswith("error: ")
    return line


def noise(count, variance=1.0, seed=0):
    return (np.random.default_rng(seed).normal(0, np.sqrt(variance / 2), (count, 2)) @ [1, 1j]).astype(np.complex64)


def shaped(symbols, samples_per_symbol, rolloff=0.35):
    """Unit-power pulses, built from the raised cosine's spectrum and none of our filters."""
    count = round(len(symbols) * samples_per_symbol)
    bins = np.fft.fftfreq(count, 1 / count).round().astype(int)
    into_edge = np.clip((abs(bins) / len(symbols) - 0.5) / rolloff + 0.5, 0, 1)
    samples = np.fft.ifft(np.fft.fft(symbols)[bins % len(symbols)] * np.cos(np.pi / 2 * into_edge))
    return samples / np.sqrt(np.mean(abs(samples) ** 2))


def random_symbols(label, count, seed=0):
    return np.random.default_rng(seed).choice(amc.constellation(label), count)


def link(label, symbols=5000, samples_per_symbol=6.3, es_n0_db=22, offset=0.11, rolloff=0.35, seed=0, echo=0):
    """A noisy signal at an unknown phase, `offset` cycles a sample from the centre."""
    sent = shaped(random_symbols(label, symbols, seed), samples_per_symbol, rolloff)
    sent = signal.lfilter([1, *np.zeros(round(1.3 * samples_per_symbol)), echo], 1, np.roll(sent, 2))
    turned = sent * np.exp(2j * np.pi * (offset * np.arange(len(sent)) + 0.3))
    return (turned + noise(len(sent), samples_per_symbol / 10 ** (es_n0_db / 10), seed + 1)).astype(np.complex64)


def write_sigmf(stem, content, datatype="cf32_le", rate=1e6, captures=({"core:sample_start": 0},), **fields):
    fields = {"core:datatype": datatype, "core:version": "1.2.0", **fields} | (
        {"core:sample_rate": rate} if rate else {}
    )
    Path(f"{stem}.sigmf-data").write_bytes(bytes(content))
    meta = Path(f"{stem}.sigmf-meta")
    meta.write_text(json.dumps({"global": fields, "captures": captures, "annotations": []}))
    return meta
