"""One signal in every container, each written by something other than the product."""

import io
import json
import struct
import tarfile
import zipfile

import h5py
import numpy as np
import soundfile
from scipy.io import savemat

RATE, FREQUENCY = 250_000, 433_920_000


def pairs(samples):
    return samples.view(np.float32).reshape(-1, 2)


def raw(dtype, scale=1, shift=0):
    def write(path, samples):
        values = pairs(samples) * scale + shift
        (values if scale == 1 else values.round()).astype(dtype).tofile(path)

    return write


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


def wav(before=b"", after=b"", length=None, kiwi=False):
    def write(path, samples):
        values = (pairs(samples) * 2**15).round().astype("<i2").tobytes()
        data = chunk(b"data", values) if length is None else b"data" + struct.pack("<I", length) + values
        if kiwi:
            parts = (values[first : first + 2048] for first in range(0, len(values), 2048))
            data = b"".join(chunk(b"kiwi", bytes(10)) + chunk(b"data", part) for part in parts)
        form = chunk(b"fmt ", struct.pack("<HHIIHH", 1, 2, RATE, 4 * RATE, 4, 16))
        path.write_bytes(chunk(b"RIFF", b"WAVE" + form + before + data + after))

    return write


def metadata(**fields):
    fields = {"core:datatype": "cf32_le", "core:sample_rate": RATE, "core:version": "1.2.0", **fields}
    return json.dumps({"global": fields, "captures": [{"core:sample_start": 0, "core:frequency": FREQUENCY}]}).encode()


def archive(mode):
    def write(path, samples):
        members = {"a/a.sigmf-data": samples.tobytes(), "a/a.sigmf-meta": metadata()}
        if mode == "zip":
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
                for name, content in members.items():
                    file.writestr(name, content)
            return
        with tarfile.open(path, mode) as file:
            for name, content in members.items():
                (member := tarfile.TarInfo(name)).size = len(content)
                file.addfile(member, io.BytesIO(content))

    return write


def foreign_dataset(path, samples):
    path.with_name("samples.bin").write_bytes(samples.tobytes())
    path.write_bytes(metadata(**{"core:dataset": "samples.bin"}))


def matlab_73(path, samples):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset(
            "rx", data=samples.astype(complex).view([("real", "f8"), ("imag", "f8")])[None], chunks=True
        )
        file["Fs"], file["fc"] = [[float(RATE)]], [[float(FREQUENCY)]]
        file.create_dataset("note", data=np.full((40, 1), 65, "u2")).attrs["MATLAB_class"] = np.bytes_("char")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def table(row, head="", foot="", encoding="utf-8", decimal=".", newline="\n"):
    def write(path, samples):
        rows = (
            row.format(n=n, t=n / RATE, ms=1e3 * n / RATE, i=s.real, q=s.imag) for n, s in enumerate(samples.tolist())
        )
        path.write_text(head + "\n".join(rows).replace(".", decimal) + "\n" + foot, encoding, newline=newline)

    return write


_INSTRUMENT = f"Model,N9020A\nXDelta,{1 / RATE}\nInputCenter,{FREQUENCY}\nPoints,300\nY\n"
# By file name: what writes it, and whether it states the rate and the frequency.
CONTAINERS = {
    "é x.CF32": (raw("<f4"), False, False),
    "g001_433.92M_250k.cu8": (raw("u1", 128, 127.5), True, True),
    "hackrf.cs8": (raw("i1", 128), False, False),
    f"gqrx_20240101_120000_{FREQUENCY}_{RATE}_fc.raw": (raw("<f4"), True, True),
    "RTL-SDR-20240101_120000-433_92MHz-250KSps-200KHz.complex16s": (raw("i1", 128), True, True),
    "urh.complex32s": (raw("<i2", 2**15), False, False),
    "remote 433.92MHz 0.25Msps.cs16": (raw("<i2", 2**15), True, True),
    **{f"{stem}.cf32": (raw("<f4"), False, False) for stem in ("qpsk_8sps", "fob_433_92M_250k", "a_433M92Hz_2M4sps")},
    "cap_433.92e6Hz_2.5e5sps.cf32": (raw("<f4"), True, True),
    "capture_2.4M.cs16": (raw("<i2", 2**15), False, False),
    f"SDRSharp_20240101_120000Z_{FREQUENCY}Hz_IQ.wav": (wav(), True, True),
    f"baseband_{FREQUENCY}Hz_12-00-00_01-01-2024.wav": (wav(after=chunk(b"LIST", bytes(31))), True, True),
    "auxi.wav": (wav(before=chunk(b"auxi", bytes(32) + struct.pack("<I", FREQUENCY) + bytes(128))), True, True),
    "console.wav": (wav(chunk(b"auxi", f'<?xml?><a RadioCenterFreq="{FREQUENCY}"/>'.encode("utf-16-le"))), True, True),
    "kiwi.wav": (wav(kiwi=True), True, False),
    "rf64.wav": (lambda path, s: soundfile.write(path, pairs(s), RATE, "FLOAT", format="RF64"), True, False),
    "extensible.wav": (lambda path, s: soundfile.write(path, pairs(s), RATE, "PCM_24", format="WAVEX"), True, False),
    "a.sigmf": (archive("w"), True, True),
    "a.sigmf.gz": (archive("w:gz"), True, True),
    "a.sigmf.zip": (archive("zip"), True, True),
    "foreign.sigmf-meta": (foreign_dataset, True, True),
    "complex.npy": (np.save, False, False),
    "rows.npy": (lambda path, s: np.save(path, pairs(s).T), False, False),
    "v5.mat": (lambda path, s: savemat(path, {"x": s, "t": np.arange(len(s)), "fs": RATE}), True, False),
    "parts.mat": (lambda path, s: savemat(path, {"I": s.real, "Q": s.imag}, do_compression=True), False, False),
    "v73.mat": (matlab_73, True, True),
    "plain.csv": (table("{i:.6f},{q:.6f}"), False, False),
    "timed.csv": (table("{ms:.3f},{q:.6f},{i:.6f}", "A title\n\nTime (ms),Q,I\n", encoding="utf-8-sig"), True, False),
    "scope.csv": (table("{n},{i:.6f},{q:.6f}", "Time,Channel A,Channel B\n(4us),(V),(V)\n"), False, False),
    "units.csv": (table("{ms:.3f},{i:.6f},{q:.6f}", "Time,Channel A,Channel B\n(ms),(V),(V)\n"), True, False),
    "pandas.csv": (table("{i:.6f},{q:.6f}", 'Sample Rate,"250,000"\n0,1\n', ",\n,\n"), False, False),
    "noted.csv": (table("{q:.6f},{i:.6f},ok", "Q_out,I_out,Note\n"), False, False),
    "german.csv": (table("{n};{i:.6f};{q:.6f};", "Nr;Re;Im\n", decimal=",", newline="\r\n"), False, False),
    "quoted.csv": (table('"{i:.6f}","{q:.6f}"', decimal=","), False, False),
    "excel.txt": (table("{i:.6e}\t{q:.6e}", "I\tQ\n", encoding="utf-16"), False, False),
    "matlab.csv": (table("{i:.6f}{q:+.6f}i"), False, False),
    "spaces.txt": (table("  {i:.6f}   {q:.6f}", "# sample rate: 250 kHz\n"), True, False),
    "instrument.csv": (table("{i:.6f}, {q:.6f}", _INSTRUMENT), True, True),
}
