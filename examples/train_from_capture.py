"""Trains a classifier on likelihood labels, exports it as ONNX, and scores it on new signals."""

import argparse
from itertools import count
from pathlib import Path

import gr_amcdistill as amc
from gr_amcdistill.files import check_writable

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("dataset", nargs="?", help="a captured folder; without one, a flowgraph captures one under runs/")
parser.add_argument("--output", type=Path, help="by default the first of runs/model-1.onnx, -2... that is free")
parser.add_argument("--scenario", default="awgn", help="to capture: awgn, varied, fading, or a TOML or YAML file")
parser.add_argument("--frames", type=int, default=120_000, help="to capture")
parser.add_argument("--network", help="compact (the default for samples) or resnet")
parser.add_argument("--loss", default="ST_ML", help="ST_ML learns the likelihood's labels; AT_BOUNDED is robust")
parser.add_argument("--epochs", type=int, default=8)
args = parser.parse_args()

with amc.one_line_errors():
    names = (Path(f"runs/model-{number}.onnx") for number in count(1))
    output = check_writable(args.output or next(name for name in names if not name.exists()), overwrite=False)

    if args.dataset:
        dataset = amc.load_dataset(args.dataset)
    else:
        from gr_amcdistill import blocks

        folder = Path("runs", Path(args.scenario).stem)
        with amc.progress_bar("Capturing") as progress:
            dataset = blocks.capture(folder, args.scenario, args.frames, if_exists="resume", progress=progress)

    print(f"Training on {len(dataset):,} frames from {dataset.folder}.")
    with amc.progress_bar("Training") as progress:
        model = amc.train(dataset, args.network, args.loss, epochs=args.epochs, progress=progress, report=print)
    model.export(output)
    print(f"Wrote {output}.")

    # Only a named scenario can make more frames like those of the dataset.
    if "scenario" in dataset.header.source:
        scores = amc.evaluate(output)
        ceiling = f", and the Bayes ceiling is {scores['ceiling']:.1%}" if scores["ceiling"] else ""
        print(f"On {scores['frames']:,} new frames its accuracy is {scores['accuracy']:.1%}{ceiling}.")
