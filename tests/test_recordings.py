import numpy as np
import pytest
import sigmf
import soundfile

import gr_amcdistill as amc
from helpers import SHARED, needs_shared, noise, write_sigmf

SAMPLES = noise(300, 0.02)


def read_all(recording):
    return np.concatenate([chunk for _, chunk in recording.chunks()])


@pytest.mark.parametrize(
    ("datatype", "stored", "scale", "shift"),
    [
        ("cf32_le", "<f4", 1, 0),
        ("cf64_be", ">f8", 1, 0),
        ("ci8", "i1", 2**7, 0),
        ("cu8", "u1", 2**7, 127.5),
        ("ci16_be", ">i2", 2**15, 0),
        ("cu16_le", "<u2", 2**15, 32767.5),
        ("ci32_le", "<i4", 2**31, 0),
        ("ri16_le", "<i2", 2**15, 0),
    ],
)
def test_every_datatype_reads_as_the_same_samples(tmp_path, datatype, stored, scale, shift):
    expected = SAMPLES if datatype[0] == "c" else SAMPLES.real.copy()
    values = expected.view(np.float32) * scale + shift
    content = (values if scale == 1 else values.round()).astype(stored).tobytes()
    (tmp_path / "raw.bin").write_bytes(content)
    for recording in (
        amc.open_recording(write_sigmf(tmp_path / "pair", content, datatype)),
        amc.open_recording(tmp_path / "raw.bin", datatype.upper()),
    ):
        np.testing.assert_allclose(read_all(recording), expected, atol=1e-6 + (scale > 1) / scale)


def test_a_pair_written_by_the_sigmf_package_opens_by_any_of_its_names(tmp_path):
    SAMPLES.tofile(tmp_path / "é 1.5.sigmf-data")
    fields = {"core:datatype": "cf32_le", "core:sample_rate": 48e3}
    written = sigmf.SigMFFile(data_file=tmp_path / "é 1.5.sigmf-data", global_info=fields)
    written.add_capture(0, {"core:frequency": 437e6})
    written.tofile(tmp_path / "é 1.5.sigmf-meta")
    for ending in (".sigmf-meta", ".sigmf-data", ""):
        recording = amc.open_recording(tmp_path / f"é 1.5{ending}")
        assert (recording.sample_rate, recording.captures) == (48e3, [(0, 437e6)])
        np.testing.assert_array_equal(read_all(recording), SAMPLES)


def test_header_bytes_are_not_samples(tmp_path):
    content = b"abc" + SAMPLES[:100].tobytes() + b"defgh" + SAMPLES[100:].tobytes() + b"tail" * 4
    captures = [{"core:sample_start": 0, "core:header_bytes": 3}, {"core:sample_start": 100, "core:header_bytes": 5}]
    recording = amc.open_recording(
        write_sigmf(tmp_path / "a", content, captures=captures, **{"core:trailing_bytes": 16})
    )
    np.testing.assert_array_equal(read_all(recording), SAMPLES)
    np.testing.assert_array_equal(recording.read(90, 20), SAMPLES[90:110])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_metadata_as_editors_save_it(tmp_path, encoding):
    meta = write_sigmf(tmp_path / "a", SAMPLES)
    meta.write_text(meta.read_text().replace(", ", ",\r\n"), encoding=encoding)
    assert amc.open_recording(meta).sample_count == 300


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW"])
def test_wav_is_iq_or_audio(tmp_path, subtype):
    real, imag = SAMPLES.real, SAMPLES.imag
    for channels, expected in (([real, imag], SAMPLES), ([real], real), ([real, real], real), ([0 * real, real], real)):
        soundfile.write(tmp_path / "A.WAV", np.transpose(channels), 48000, subtype)
        recording = amc.open_recording(tmp_path / "A.WAV")
        assert recording.sample_rate == 48000
        np.testing.assert_allclose(read_all(recording), expected, atol=0.02 if subtype in ("PCM_U8", "ULAW") else 1e-4)


@needs_shared
def test_a_third_partys_sigmf():
    recording = amc.open_recording(SHARED / "formats/sample.sigmf-meta")
    assert (recording.sample_count, recording.sample_rate) == (16, None)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("capture.bin", bytes(80), "Pass --datatype"),
        ("empty.cf32", b"", "holds no samples"),
        ("fake.wav", bytes(80), "not a WAV"),
        ("alone.sigmf-data", bytes(80), "no alone.sigmf-meta"),
        ("cut.sigmf-meta", b'{"global": {', "not valid SigMF"),
        ("list.sigmf-meta", b"[]", "not valid SigMF"),
        ("bare.sigmf-meta", b'{"global": {}}', "no 'core:datatype'"),
        ("odd.sigmf-meta", b'{"global": {"core:datatype": "cf24"}}', "unknown datatype"),
        ("alone.sigmf-meta", b'{"global": {"core:datatype": "cu8"}}', "alone.sigmf-data, are missing"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(amc.AmcError, match=message):
        amc.open_recording(tmp_path / name)
