"""The whole loop: capture in a flowgraph, distil, export, and classify new signals in another flowgraph."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from gnuradio import blocks as stock
from gnuradio import gr

import gr_amcdistill as amc
from gr_amcdistill import blocks

NEW_SEED = 2**32  # No capture can use it.


def score_in_flowgraph(model: Path, frames: int, folder: Path) -> tuple[float, float]:
    """The model's accuracy and the likelihood's, on the same new frames."""
    transmitter = blocks.transmitter("paper", seed=NEW_SEED)
    channel = blocks.channel(snr_db=range(-6, 20, 2), seed=NEW_SEED)
    classifier = blocks.classifier(model, probability_stream=True)
    labeller = blocks.labeller_sink(folder, "paper")
    head = stock.head(gr.sizeof_gr_complex, frames * classifier.frame_length)
    answers = stock.vector_sink_f(len(classifier.labels))

    flowgraph = gr.top_block()
    flowgraph.connect(transmitter, channel, head, classifier, answers)
    flowgraph.connect(head, labeller)
    flowgraph.run()
    if error := classifier.error or labeller.error:
        raise error

    truth = amc.load_dataset(folder)
    guesses = np.reshape(answers.data(), (frames, -1)).argmax(axis=1)
    return np.mean(guesses == truth.true_labels), np.mean(truth.posteriors.argmax(axis=1) == truth.true_labels)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--frames", type=int, default=130_000, help="to train on; a fifth as many test")
parser.add_argument("--epochs", type=int, default=8)
args = parser.parse_args()
Path("runs").mkdir(exist_ok=True)

# The datasets are large and quick to make again, so only the model is kept.
with amc.one_line_errors(), tempfile.TemporaryDirectory(dir="runs") as scratch:
    print(f"1. Capturing {args.frames:,} frames of 20 modulations at -6 to 18 dB, in a flowgraph.")
    with amc.progress_bar("Capturing") as progress:
        dataset = blocks.capture(Path(scratch, "training"), "awgn", args.frames, progress=progress)

    print("2. Training the compact network on the likelihood's labels.")
    with amc.progress_bar("Training") as progress:
        model = amc.train(dataset, epochs=args.epochs, progress=progress, report=lambda epoch: print("  ", epoch))

    path = Path("runs/demo.onnx")
    print(f"3. Exporting {path}. It matches PyTorch to {model.export(path, overwrite=True):.0e}.")

    print(f"4. Running it in a flowgraph on {args.frames // 5:,} new frames.")
    accuracy, ceiling = score_in_flowgraph(path, args.frames // 5, Path(scratch, "test"))
    print(f"\nAccuracy {accuracy:.1%}, beside a Bayes ceiling of {ceiling:.1%}. The paper's best network has 86.6%.")
