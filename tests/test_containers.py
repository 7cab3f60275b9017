"""Users' files as they really come: every container, damaged, or past a limit."""

import csv
import io
import json
import subprocess
import sys
import tarfile
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gr_amcdistill as amc
from containers import CONTAINERS, FREQUENCY, RATE, table, wav
from gr_amcdistill.datasets.labelled_spans import labelled_spans
from helpers import SHARED, command, link, needs_shared, noise, refusal, succeeded, write_sigmf

SAMPLES = noise(1100, 0.02)


def read_all(recording):
    return np.concatenate([chunk for _, chunk in recording.chunks()])


@pytest.mark.filterwarnings("error::gr_amcdistill.errors.AmcWarning")
@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_gives_the_same_samples(tmp_path, name):
    write, has_rate, has_frequency = CONTAINERS[name]
    write(tmp_path / name, SAMPLES)
    recording = amc.open_recording(tmp_path / name)
    np.testing.assert_allclose(read_all(recording), SAMPLES, atol=0.006)
    np.testing.assert_allclose(recording.read(500, 30), SAMPLES[500:530], atol=0.006)
    assert recording.sample_rate == (pytest.approx(RATE) if has_rate else None)
    assert recording.captures == [(0, FREQUENCY if has_frequency else None)]


@pytest.mark.parametrize("name", [name for name in CONTAINERS if not name.endswith(("8", "16", "s", "32", "raw"))])
@settings(max_examples=15)
@given(st.data())
def test_a_damaged_file_is_read_or_refused_in_one_line(tmp_path_factory, name, data):
    CONTAINERS[name][0](path := tmp_path_factory.mktemp("fuzz") / name, SAMPLES[:40])
    content = bytearray(path.read_bytes())
    for place, value in data.draw(
        st.lists(st.tuples(st.integers(0, min(400, len(content) - 1)), st.binary(max_size=4)))
    ):
        content[place : place + len(value)] = value
    path.write_bytes(content[: data.draw(st.sampled_from([len(content), len(content) // 2, 13]))])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            recording = amc.open_recording(path)
            outcome = read_all(recording).shape == (recording.sample_count,)
        except amc.AmcError as error:
            outcome = "\n" not in str(error)
    assert outcome


@pytest.mark.parametrize("length", [0, 400, 2**32 - 1])
def test_a_wav_with_a_stale_length_is_read_whole(tmp_path, length):
    wav(length=length)(tmp_path / "a.wav", SAMPLES)
    with pytest.warns(amc.AmcWarning, match="as after a crash"):
        np.testing.assert_allclose(read_all(amc.open_recording(tmp_path / "a.wav")), SAMPLES, atol=1e-4)


def test_iq_under_a_strong_dc_spike_is_not_taken_for_audio(tmp_path):
    wav()(tmp_path / "a.wav", samples := 0.05 * SAMPLES + np.complex64(0.5 + 0.5j))
    np.testing.assert_allclose(read_all(amc.open_recording(tmp_path / "a.wav")), samples, atol=1e-4)


def test_a_lone_column_of_decimal_commas_and_an_empty_row(tmp_path):
    table("{i:.6f}", decimal=",")(tmp_path / "a.csv", SAMPLES)
    np.testing.assert_allclose(read_all(amc.open_recording(tmp_path / "a.csv")), SAMPLES.real, atol=1e-5)
    (tmp_path / "b.csv").write_text("1.5,2\n" * 20 + ",\n3,4\n")
    np.testing.assert_array_equal(amc.open_recording(tmp_path / "b.csv").read(19, 3), [1.5 + 2j, np.nan, 3 + 4j])


def test_a_tar_that_is_cut_off_is_read_as_far_as_it_goes(tmp_path):
    write_sigmf(tmp_path / "a", SAMPLES)
    with tarfile.open(tmp_path / "b.sigmf", "w", format=tarfile.USTAR_FORMAT) as archive:
        for name in ("a.sigmf-meta", "a.sigmf-data"):
            archive.add(tmp_path / name, name)
    (tmp_path / "b.sigmf").write_bytes((tmp_path / "b.sigmf").read_bytes()[: 3 * 512 + 8 * 700])
    with pytest.warns(amc.AmcWarning, match="cut off"):
        np.testing.assert_array_equal(read_all(amc.open_recording(tmp_path / "b.sigmf")), SAMPLES[:700])


def test_a_cut_off_file_with_nan_is_classified_and_says_so(tmp_path):
    samples = link("QPSK")
    samples[:1000] = np.nan
    (tmp_path / "a.cf32").write_bytes(samples.tobytes()[:-3])
    run = command("classify", tmp_path / "a.cf32", "--sample-rate", "1M", "--json")
    assert json.loads(succeeded(run))["label"] == "QPSK"
    cut, silent = run.stderr.splitlines()
    assert cut.startswith("warning: ")
    assert "5 bytes into a sample" in cut
    assert "in 1,000 samples from 0 on" in silent


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (table("{i},{q}", "Mag1,Phase1\n"), "not I and Q"),
        (table("{i},{q},{i},{q}"), "Head two of them I and Q"),
        (table("{i},{q}", foot="oops\n1,2\n"), "line 1101 is not 2 numbers"),
        (lambda path, samples: path.write_text("1," * 5000), "one sample a row"),
    ],
)
def test_an_ambiguous_table_names_the_cause(tmp_path, write, message):
    write(tmp_path / "a.csv", SAMPLES)
    with pytest.raises(amc.AmcError, match=message):
        amc.open_recording(tmp_path / "a.csv")


def test_matlab_variables_are_chosen_and_not_guessed(tmp_path):
    from scipy.io import savemat

    savemat(tmp_path / "a.mat", {"tx": 2 * SAMPLES, "rx": SAMPLES})
    with pytest.raises(amc.AmcError, match="--variable, with one of tx, rx"):
        amc.open_recording(tmp_path / "a.mat")
    np.testing.assert_array_equal(read_all(amc.open_recording(tmp_path / "a.mat", variable="rx")), SAMPLES)


@pytest.mark.parametrize("name", ["../secret.bin", "/etc/hostname", "..\\secret.bin"])
def test_a_dataset_may_not_leave_its_folder(tmp_path, name):
    with pytest.raises(amc.AmcError, match="same folder"):
        amc.open_recording(write_sigmf(tmp_path / "a", SAMPLES, **{"core:dataset": name}))


def test_an_archive_follows_no_link_and_has_a_limit(tmp_path):
    meta = write_sigmf(tmp_path / "a", SAMPLES)
    with tarfile.open(tmp_path / "linked.sigmf", "w") as archive:
        archive.add(meta, meta.name)
        member = tarfile.TarInfo("a.sigmf-data")
        member.type, member.linkname = tarfile.SYMTYPE, str(tmp_path / "a.sigmf-data")
        archive.addfile(member)
    with pytest.raises(amc.AmcError, match="are missing"):
        amc.open_recording(tmp_path / "linked.sigmf")
    (tmp_path / "many.sigmf").write_bytes(tarfile.TarInfo("x").tobuf() * 10_001)
    with pytest.raises(amc.AmcError, match="10,000 members"):
        amc.open_recording(tmp_path / "many.sigmf")


def test_several_files_and_channels_as_csv_whose_text_stays_text(tmp_path):
    write_sigmf(tmp_path / "=two", np.stack([link("BPSK"), link("16QAM")], axis=1), **{"core:num_channels": 2})
    np.save(tmp_path / "one.npy", link("QPSK"))
    run = command("classify", "=two", "missing.wav", "one.npy", "--sample-rate", "1,000,000", "--csv", cwd=tmp_path)
    rows = [(row["file"], row["channel"], row["label"]) for row in csv.DictReader(io.StringIO(run.stdout))]
    assert rows == [("'=two", "0", "BPSK"), ("'=two", "1", "16QAM"), ("one.npy", "", "QPSK")]
    assert (run.returncode, run.stderr) == (1, "error: there is no file 'missing.wav'.\n")


def test_standard_input_gives_what_the_file_gives(tmp_path):
    content = (link("8PSK", 50_000).view(np.float32) * 30 + 127.5).astype("u1").tobytes()
    (tmp_path / "a.cu8").write_bytes(content)
    options = ["--datatype", "cu8", "--sample-rate", "2.4M", "--json"]
    piped = subprocess.run(
        [sys.executable, "-m", "gr_amcdistill", "classify", "-", *options],
        input=content,
        capture_output=True,
        check=True,
    )
    assert piped.stdout.decode() == succeeded(command("classify", tmp_path / "a.cu8", *options)) != ""
    assert "--datatype" in refusal(command("classify", "-", input=""))


def test_a_raw_file_gets_metadata_that_names_it(tmp_path):
    link("QPSK").tofile(path := tmp_path / "g001_433.92M_250k.cf32")
    succeeded(command("classify", path, "--annotate", "--sample-rate", "9M"))
    succeeded(command("classify", path, "--annotate"))
    recording = amc.open_recording(path.with_suffix(".sigmf-meta"))
    (note,) = recording.annotations
    assert (note["core:label"], recording.sample_rate) == ("QPSK", 250e3)
    assert note["core:freq_lower_edge"] < 433.92e6 + 0.11 * 250e3 < note["core:freq_upper_edge"]

    recording.path.write_text(recording.path.read_text().replace('"core:label": "QPSK"', '"core:label": "mine"'))
    succeeded(command("classify", path, "--annotate"))
    assert [note["core:label"] for note in amc.open_recording(recording.path).annotations] == ["mine", "QPSK"]
    assert list(labelled_spans(tmp_path, None, predicted=False)) == ["mine"]


@needs_shared
def test_third_party_files():
    kiwi = amc.open_recording(next((SHARED / "formats").glob("*_kiwi_iq.wav")))
    assert (kiwi.sample_count, kiwi.sample_rate, kiwi.captures) == (348_160, 12_001, [(0, 77_500)])
    stored = np.fromfile(SHARED / "formats/sigmf_logo.sigmf-data", "<i2").reshape(288_000, 2)
    np.testing.assert_array_equal(
        read_all(amc.open_recording(SHARED / "formats/sigmf_logo", channel=1)), stored[:, 1] / 2**15
    )
