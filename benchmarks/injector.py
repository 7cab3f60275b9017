"""The perturbation injector against GNU Radio's add block, each between a null sink and a source with large buffers."""

import time

import numpy as np
from gnuradio import blocks as stock
from gnuradio import gr
from timing import best_seconds, report

from gr_amcdistill import blocks

_BUFFER = 2**20
_SAMPLES = np.random.default_rng(0).normal(size=2**15).astype(np.float32).view(np.complex64)


def rate(attack: str | None, count: int) -> float:
    """Samples a second. No attack means the add block, which reads the one stream on both inputs."""
    source, head, sink = stock.vector_source_c(_SAMPLES, True), stock.head(8, count), stock.null_sink(8)
    block, graph = blocks.perturbation_injector(attack=attack) if attack else stock.add_cc(), gr.top_block()
    for each in (source, head, block):
        each.set_min_output_buffer(_BUFFER)
    graph.connect(source, head, block, sink)
    if not attack:
        graph.connect(head, (block, 1))
    return count / best_seconds(graph.run, time.perf_counter, runs=1)


def main() -> None:
    gr.logging().set_default_level(gr.log_levels.warn)
    add, universal = np.max([[rate(attack, 2**29) for attack in (None, "universal")] for _ in range(3)], axis=0)
    report("GNU Radio's add block", f"{add / 1e6:.0f} MS/s", 1)
    report("universal", f"{universal / 1e6:.0f} MS/s", universal / add, "target 0.5x")
    for attack, count in (("noise", 2**26), ("fgsm", 2**24), ("pgd", 2**22)):
        report(attack, f"{rate(attack, count) / 1e6:.1f} MS/s")


if __name__ == "__main__":
    main()
