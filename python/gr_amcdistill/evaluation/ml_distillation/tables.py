"""The distillation paper's three tables, with its figures beside ours."""

from typing import Any, NamedTuple

import numpy as np

# Accuracy and robustness in per cent, as the paper prints them. ST_TAPS is ours.
PAPER: dict[str, dict[str, tuple[float, float] | None]] = {
    "awgn": {
        "ST": (85.87, 19.51), "ST_LNR": (86.34, 24.61), "ST_ML": (86.59, 27.30),
        "AT": (57.36, 54.71), "AT_LNR": (64.50, 58.44), "AT_ML": (67.01, 59.44),
    },
    "varied": {
        "ST": (85.78, 20.56), "ST_LNR": (86.21, 22.82), "ST_ML": (86.58, 24.08),
        "AT": (59.61, 55.45), "AT_LNR": (65.03, 59.20), "AT_ML": (66.27, 59.74),
    },
    "fading": {
        "ST": (78.34, 18.86), "ST_LNR": (78.08, 18.97), "ST_ML": (78.40, 20.00), "ST_TAPS": None,
        "AT": (50.74, 47.15), "AT_LNR": (48.49, 45.62), "AT_NML": (49.01, 45.07), "AT_AML": (54.10, 46.94),
    },
}  # fmt: skip


class Protocol(NamedTuple):
    preset: str
    network: str
    frames: int  # captured; a tenth of them choose the epoch
    epochs: int
    test_frames: int
    attacked_frames: int


PROTOCOLS = {
    "cpu": Protocol("default", "compact", 40_000, 2, 26_000, 2_000),
    "paper": Protocol("paper", "resnet", 260_000, 100, 26_000, 26_000),
}


def _spread(runs: list[dict[str, Any]], key: str) -> str:
    values = [100 * run[key] for run in runs]
    return f"{np.mean(values):.1f}" + (f" ± {np.std(values, ddof=1):.1f}" if len(values) > 1 else "")


def tables(protocol: Protocol, runs: list[dict[str, Any]]) -> str:
    """Markdown. The spread is the standard deviation over seeds."""
    lines = [
        f"Network {protocol.network}, preset {protocol.preset}: {protocol.frames:,} frames, {protocol.epochs} epochs. "
        f"Accuracy is on {protocol.test_frames:,} new frames, and PGD-7 at 20 dB on {protocol.attacked_frames:,}."
    ]
    for scenario, methods in PAPER.items():
        if not (own := [run for run in runs if run["scenario"] == scenario]):
            continue
        lines += [
            f"\nScenario `{scenario}`, ceiling {100 * own[0]['ceiling']:.1f}:\n",
            "| Method  | Seeds | Accuracy   | PGD-7      | Paper's accuracy | Paper's PGD-7 |",
            "|---------|-------|------------|------------|------------------|---------------|",
        ]
        for method, paper in methods.items():
            if seeds := [run for run in own if run["method"] == method]:
                clean, robust = (f"{figure:.1f}" for figure in paper) if paper else "--"
                lines.append(
                    f"| {method:<7} | {len(seeds):<5} | {_spread(seeds, 'accuracy'):<10} "
                    f"| {_spread(seeds, 'robust_accuracy'):<10} | {clean:<16} | {robust:<13} |"
                )
    return "\n".join(lines) + "\n"
