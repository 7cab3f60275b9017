"""A user's own signals as frames for a waveform model, mixed with scenario `live` so that its classes stay known."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gr_amcdistill.datasets.format import Batch, Header
from gr_amcdistill.datasets.labelled_spans import Span, labelled_spans, split_spans
from gr_amcdistill.datasets.live_scenario import PARAMETERS, LiveScenario
from gr_amcdistill.datasets.reader import Dataset, load_dataset
from gr_amcdistill.datasets.writer import DatasetWriter
from gr_amcdistill.errors import AmcError, check_whole, warn
from gr_amcdistill.files import user_path
from gr_amcdistill.progress import Progress, silent
from gr_amcdistill.receiver.bands import Band
from gr_amcdistill.receiver.detect import Candidate, whole_candidates
from gr_amcdistill.receiver.extract import (
    MIN_SYMBOLS,
    alone,
    as_waveform_frame,
    exact_inner_times,
    extracted,
    look_times,
    waveform_frames,
)
from gr_amcdistill.receiver.stream import mend
from gr_amcdistill.receiver.stretch import Stretch
from gr_amcdistill.signals.draws import generator
from gr_amcdistill.signals.impairments import drifting, echoed, log_uniform, white_noise
from gr_amcdistill.signals.labels import NOISE

VALIDATION = 0.1  # of the dataset to learn
SIMULATED_FRAMES = 10_000
_OWN_FRAMES, _LEAST_OWN_FRAMES = 1200, 300  # for each class, fewer as there are more classes
_WINDOW, _MOST_WINDOWS, _MOST_PIECES = 2**18, 60, 8  # for each class and purpose, and in each window
_MAX_CLASSES, _FEW_RECORDINGS = 200, 12


class _Piece(NamedTuple):
    stretch: Stretch
    candidate: Candidate
    frames: list[np.ndarray]  # as the receiver would give them to the model


def signal_datasets(
    recordings: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    simulated_frames: int = SIMULATED_FRAMES,
    *,
    labels: Sequence[str] = (),
    datatype: str | None = None,
    use_predicted: bool = False,
    seed: int = 0,
    progress: Progress = silent,
) -> tuple[Dataset, Dataset]:
    """A dataset to learn and one of the user's signals to test, in `folder`. `labels` are a model's to go on from.

    The last `VALIDATION` of each class in the first is as far from the rest of it as the second is.
    """
    spans, scenario = labelled_spans(user_path(recordings), datatype, use_predicted), LiveScenario()
    simulated = scenario.header(check_whole("seed", seed, 0, 2**31))
    if forgotten := [label for label in labels if label not in (*simulated.labels, *spans)]:
        raise AmcError(
            f"the model would forget {', '.join(forgotten)}. Give their recordings again, with the new ones."
        )
    check_whole("the number of classes", len(spans), 1, _MAX_CLASSES)
    total = check_whole("frames", simulated_frames, 100)
    names = tuple(dict.fromkeys([*labels, *simulated.labels, *spans]))
    source = {"extracted": True, "recorded": list(spans), "simulated_frames": total, "seed": seed}
    header, rng = Header(names, simulated.frame_length, source=source), generator(seed, "recorded")
    heard = {label: _where_heard(label, found, header) for label, found in spans.items()}
    parts = {label: [_pieces(label, part, header) for part in split_spans(found)] for label, found in heard.items()}
    count = max(_LEAST_OWN_FRAMES, min(_OWN_FRAMES, 4 * _OWN_FRAMES // len(spans)))

    def own(purpose: int, count: int) -> Iterator[Batch]:
        for label, pieces in parts.items():
            chosen = [pieces[purpose][n] for n in rng.integers(len(pieces[purpose]), size=count)]
            yield _batch(header, label, [(_varied(piece, header.frame_length, rng), piece) for piece in chosen])

    with DatasetWriter(Path(folder, "learn"), header) as writer:
        # Classes take turns, since training mixes only so many shards at a time.
        rounds = -(-total // 128)
        shares = np.diff(np.linspace(0, round(count * (1 - VALIDATION)), rounds + 1).astype(int)).tolist()
        # A seed of its own keeps these frames apart from those that a shipped model learned.
        for number, (share, batch) in enumerate(zip(shares, scenario.batches(2**31 + seed), strict=False)):
            for each in (*(own(0, share) if share else ()), _relabelled(batch, simulated.labels, names)):
                writer.add(each)
            progress(number + 1, rounds)
        for batch in own(1, round(count * VALIDATION)):
            writer.add(batch)
    with DatasetWriter(Path(folder, "test"), header) as writer:
        for label, pieces in parts.items():
            writer.add(_batch(header, label, [(frame, piece) for piece in pieces[2] for frame in piece.frames]))
    return load_dataset(Path(folder, "learn")), load_dataset(Path(folder, "test"))


def _relabelled(batch: Batch, labels: Sequence[str], names: Sequence[str]) -> Batch:
    places, soft = np.array([names.index(label) for label in labels]), np.zeros((len(batch), len(names)), np.float32)
    soft[:, places] = batch.posteriors
    return replace(batch, labels=places[batch.labels].astype(np.int16), posteriors=soft, tap_posteriors=soft)


def _batch(header: Header, label: str, examples: list[tuple[np.ndarray, _Piece]]) -> Batch:
    frames, snr = np.array([frame for frame, _ in examples]), np.array([max(1, p.candidate.snr) for _, p in examples])
    labels, parameters = np.full(len(frames), header.labels.index(label), np.int16), np.empty(len(frames), PARAMETERS)
    parameters["snr_db"], parameters["signal_power"] = 10 * np.log10(snr), snr / (snr + 2)
    parameters["samples"], soft = np.count_nonzero(frames, axis=1), np.eye(len(header.labels), dtype=np.float32)[labels]
    return Batch(frames, frames, labels, soft, soft, parameters)


def _where_heard(label: str, spans: list[Span], header: Header) -> list[Span]:
    """A few recordings, cut down to where their signal is, so that no part of the split is left without it."""
    if len(spans) > _FEW_RECORDINGS:
        return spans
    heard = []
    for span in spans:
        if times := [
            (start + p.candidate.start, start + p.candidate.end) for start, p in _found(label, [span], header)
        ]:
            heard.append(
                span._replace(start=max(span.start, int(np.min(times))), end=min(span.end, int(np.max(times))))
            )
        else:
            warn(f"no signal of {label} shows in {span.recording.path}, which is left out.")
    return heard or spans


def _pieces(label: str, spans: list[Span], header: Header) -> list[_Piece]:
    if not (pieces := [piece for _, piece in _found(label, spans, header)]):
        where = f" in {spans[0].recording.path}" if spans else ""
        raise AmcError(
            f"no signal of {label} shows{where}, in a part that trains, validates or tests. Give more of it."
        )
    return pieces


def _found(label: str, spans: list[Span], header: Header) -> list[tuple[int, _Piece]]:
    """Each with its window's start. Windows are spread over the spans, so that long spans take no longer."""
    counts = [-(-(span.end - span.start) // _WINDOW) for span in spans]
    edges, pieces = np.cumsum([0, *counts]), []
    for place in np.unique(np.linspace(0, edges[-1] - 1, _MOST_WINDOWS).astype(int)) if spans else ():
        span = spans[number := np.searchsorted(edges, place, "right") - 1]
        start = max(span.start, min(span.start + (place - edges[number]) * _WINDOW, span.end - _WINDOW))
        samples = np.array(span.recording.read(int(start), int(min(_WINDOW, span.end - start))), np.complex64)
        pieces += [(int(start), piece) for piece in _in_window(samples, span.band, header.frame_length, label == NOISE)]
    # A window in which the signal is off gives whatever else was there.
    typical = np.quantile([piece.candidate.snr for _, piece in pieces] or [0], 0.9)
    return [(start, piece) for start, piece in pieces if piece.candidate.snr >= 0.03 * typical]


def _in_window(samples: np.ndarray, band: Band | None, frame_length: int, is_noise: bool) -> list[_Piece]:
    if len(samples) < 256 or not (scale := mend(samples)):
        return []
    (spectrogram, found), real = whole_candidates(samples * np.float32(scale)), not samples.imag.any()
    chosen = _signal([c for c in found if band is None or band.holds(c.band, 0.25 * band.width)], is_noise)
    if not chosen and band:
        chosen = [Candidate(0, len(samples), band, band, 0, 0, 0, False, real, (0, len(samples)))]
    pieces = []
    for candidate in chosen:
        candidate = exact_inner_times(spectrogram, candidate, len(samples))
        for times in look_times(candidate, 4) if candidate.symbols >= MIN_SYMBOLS else ():
            stretch, seen = extracted(spectrogram, candidate, *times)
            frames = waveform_frames(alone(stretch, seen.band), frame_length, 4)
            pieces.append(_Piece(stretch, seen, frames))
    return pieces[:_MOST_PIECES]


def _signal(found: list[Candidate], is_noise: bool) -> list[Candidate]:
    """The largest box that holds the strongest signal and little else, and the bursts that are like it."""

    def energy(candidate: Candidate) -> float:
        return candidate.power * candidate.snr / (candidate.snr + 1) * (candidate.end - candidate.start)

    if is_noise or not (found := [candidate for candidate in found if candidate.snr > 1]):
        return found[:1] if is_noise else []
    best = max(found, key=energy)
    # A passband has more energy than the signal in it, but is far wider.
    for inner in found:
        if (
            best.covers(inner)
            and not inner.is_line
            and inner.symbols < 0.4 * best.symbols
            and energy(inner) > 0.6 * energy(best)
        ):
            best = inner
    chosen = [best]
    for other in found:
        alike = 0.6 < other.band.width / best.band.width < 1.6 and 0.1 < other.power / best.power < 10
        if alike and not any(other.start < taken.end and taken.start < other.end for taken in chosen):
            chosen.append(other)
    return chosen


def _varied(piece: _Piece, frame_length: int, rng: np.random.Generator) -> np.ndarray:
    """The piece as another recording might have it: another part, path, SNR, and estimate of its band."""
    stretch, candidate, frames = piece
    if rng.random() < 0.1:
        return frames[rng.integers(len(frames))]
    band, spacing = candidate.band, 1 / (candidate.band.width * stretch.step)
    usual = min(len(stretch.samples), frame_length / 2 * spacing)
    length = min(len(stretch.samples), int(usual * min(1.2, log_uniform(rng, 0.3, 2))) + 32)
    firsts = rng.integers(len(stretch.samples) - length + 1, size=2)
    first = max(firsts.tolist(), key=lambda first: abs(stretch.samples[first : first + length]).sum())
    samples = stretch.samples[first : first + length]
    samples = drifting(echoed(samples, spacing, rng) if rng.random() < 0.35 else samples, spacing, rng)
    if rng.random() < 0.65:
        samples = samples + white_noise(length, np.mean(abs(samples) ** 2) * spacing / 10 ** rng.uniform(0.7, 2.8), rng)
    guessed = Band(band.centre + rng.normal(0, 0.03) * band.width, band.width * np.exp(rng.normal(0, 0.12)))
    return as_waveform_frame(
        alone(replace(stretch, samples=samples.astype(np.complex64), tail=0), guessed).samples, frame_length
    )
