"""Trains a classifier by likelihood distillation or by CIKD, exports it as ONNX, and scores it on new signals."""

import argparse
from itertools import count
from pathlib import Path

import gr_amcdistill as amc
from gr_amcdistill.files import check_writable

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("dataset", nargs="?", help="a captured folder; without one, a flowgraph captures one under runs/")
parser.add_argument("--output", type=Path, help="by default the first of runs/model-1.onnx, -2... that is free")
parser.add_argument("--scenario", help="to capture: awgn, varied, fading, live, uvlc, or a TOML or YAML file")
parser.add_argument("--frames", type=int, help="to capture: 120,000; 40,000 of live; 7,680 for a teacher to learn")
parser.add_argument("--network", help="compact or resnet; for uvlc, lookup, student or teacher")
parser.add_argument("--loss", "--method", default="ST_ML", help="the likelihood's labels; or AT_BOUNDED, CIKD...")
parser.add_argument("--epochs", type=int, default=8)
args = parser.parse_args()
taught = "KD" in args.loss.upper()
scenario = args.scenario or ("uvlc" if taught else "awgn")
frames = (
    (7_680 if taught else 40_000 if scenario.lower() == "live" else 120_000) if args.frames is None else args.frames
)

with amc.one_line_errors():
    names = (Path(f"runs/model-{number}.onnx") for number in count(1))
    output = check_writable(args.output or next(name for name in names if not name.exists()), overwrite=False)

    if args.dataset:
        dataset = amc.load_dataset(args.dataset)
    else:
        if scenario.lower() in ("live", "symbols"):  # Their frames come from our receiver, and need no flowgraph.
            capture = amc.capture
        else:
            from gr_amcdistill.blocks import capture

        folder = Path("runs", Path(scenario).stem)
        with amc.progress_bar("Capturing") as progress:
            dataset = capture(folder, scenario, frames, if_exists="resume", progress=progress)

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
