"""Files that GNU Radio's own File Meta Sink wrote."""

import warnings

import numpy as np
import pytest
from gnuradio import blocks as stock
from hypothesis import given
from hypothesis import strategies as st

import gr_amcdistill as amc
from flowgraphs import run, source, tag
from helpers import noise

SAMPLES = noise(2400)


def written(path, detached):
    others = [tag(offset, "packet_len", 1) for offset in (300, 700, 1900)]
    sink = stock.file_meta_sink(8, str(path), 48e3, 1, stock.GR_FILE_FLOAT, True, 1000, detached_header=detached)
    run(source(SAMPLES, [tag(0, "rx_freq", 1e8), tag(1500, "rx_freq", 2e8), *others]), sink).close()
    return path


@pytest.mark.filterwarnings("error::gr_amcdistill.errors.AmcWarning")
@pytest.mark.parametrize("detached", [False, True])
def test_headers_give_the_rate_and_each_tuning_and_are_not_samples(tmp_path, detached):
    recording = amc.open_recording(written(tmp_path / "a.cfile", detached))
    assert (recording.sample_rate, recording.captures) == (48e3, [(0, 1e8), (1500, 2e8)])
    np.testing.assert_array_equal(recording.read(0, recording.sample_count), SAMPLES)


@pytest.mark.parametrize("detached", [False, True])
def test_a_crash_loses_no_samples(tmp_path, detached):
    path = written(tmp_path / "a.dat", detached)
    headers = tmp_path / "a.dat.hdr" if detached else path
    content = bytearray(headers.read_bytes())
    content[content.rindex(b"bytes\x0b") + 6 : content.rindex(b"bytes\x0b") + 14] = bytes(8)
    headers.write_bytes(content)
    with pytest.warns(amc.AmcWarning, match="not closed"):
        assert amc.open_recording(path).sample_count == len(SAMPLES)


@given(st.integers(0, 200), st.binary(min_size=1, max_size=8))
def test_a_damaged_header_is_read_or_refused(tmp_path_factory, place, value):
    content = bytearray((path := written(tmp_path_factory.mktemp("fuzz") / "a.dat", False)).read_bytes())
    content[place : place + len(value)] = value
    path.write_bytes(content)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            recording = amc.open_recording(path)
            outcome = sum(len(chunk) for _, chunk in recording.chunks()) == recording.sample_count
        except amc.AmcError as error:
            outcome = "\n" not in str(error)
    assert outcome
