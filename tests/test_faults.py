"""Jobs that are killed at any moment, or run out of disk."""

import resource

import numpy as np

import gr_amcdistill as amc
from helpers import command, python, refusal, succeeded

# Forked, so that the moments fall in the job and not in Python's start.
KILLED = """
import os, random, signal, time
import numpy as np, torch
import gr_amcdistill as amc
from gr_amcdistill.datasets.capture import capture
from gr_amcdistill.training.train import train

def tiny(labels, length):
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(2 * length, len(labels)))

def job(name):
    dataset = capture(name, frames=9000, seed=4, if_exists="resume")
    model = train(dataset, tiny, epochs=6, batch_size=512, checkpoint=f"{name}.checkpoint")
    return dataset, model.state_dict()

torch.set_num_threads(1)
job("warm")
began, (whole, weights) = time.monotonic(), job("whole")
seconds, kills, moments = time.monotonic() - began, 0, random.Random(0)
for kills in range(1, 40):
    if not (child := os.fork()):
        job("killed")
        os._exit(0)
    time.sleep(moments.uniform(0.05, 0.3) * seconds)
    os.kill(child, signal.SIGKILL)
    if (status := os.waitpid(child, 0)[1]) != signal.SIGKILL:
        break
assert status in (0, signal.SIGKILL) and kills > 1, (status, kills)
dataset, resumed = job("killed")
np.testing.assert_array_equal(dataset.frames(np.arange(9000)), whole.frames(np.arange(9000)))
torch.testing.assert_close(resumed, weights, rtol=0, atol=0)
"""


def test_capture_and_training_killed_again_and_again_give_the_same_result(tmp_path):
    succeeded(python("-c", KILLED, cwd=tmp_path))


def test_a_full_disk_in_training_is_one_line_and_spares_the_old_model(tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**16, 2**16))

    amc.capture(tmp_path / "data", frames=300)
    (tmp_path / "model.onnx").write_text("the old one")
    ended = command("train", "data", "--epochs", 1, "--overwrite", cwd=tmp_path, preexec_fn=limit_files)
    assert "model.onnx.checkpoint: File too large" in refusal(ended)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "model.onnx"]
    assert (tmp_path / "model.onnx").read_text() == "the old one"


def test_memory_does_not_grow_with_a_recording(tmp_path):
    peaks = []
    for mebibytes in (32, 128):
        np.random.default_rng(0).integers(100, 156, mebibytes * 2**19, np.uint8).tofile(tmp_path / "a.cu8")
        code = "import gr_amcdistill as amc; amc.classify('a.cu8', 2.4e6); print(open('/proc/self/status').read())"
        peaks.append(int(succeeded(python("-c", code, cwd=tmp_path)).split("VmHWM:")[1].split()[0]) / 1024)
    assert peaks[1] < min(peaks[0] + 20, 500)
