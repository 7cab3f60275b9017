"""A network for frames whose gain, phase and echoes are unknown: a blind equaliser, then a search over the carrier.

The two edges of a linear signal's band carry the same symbols. So their ratio shows the channel's tilt and delay
whatever the data are, and one complex number from it sets the equaliser.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from gr_amcdistill.training.networks import polar
from gr_amcdistill.training.networks.filter_bank import FilterBank
from gr_amcdistill.training.networks.head import perceptron
from gr_amcdistill.training.networks.polar import MAX_RADIUS, QUARTER_HARMONICS, TEMPLATE_SCALE, as_tensor

_SPAN, _ORDERS = 11, 4  # symbols under each filter, and terms of the equaliser's series
_ECHO = 0.21  # in symbols: where the filters start by expecting a second path
_WIDTH = 160
_STEADY_LEVELS = [(6, 1), (11, 1), (15, 1), *((snr_db, gain) for snr_db in (19, 24) for gain in (0.97, 1, 1.03))]
_DRIFTING_LEVELS = [(9, 1), (14, 1), (19, 1)]


def _starting_filters(stride: int) -> np.ndarray:
    """The equaliser's terms; the upper and lower band edge; and a band that holds only noise."""
    cycles = (np.arange(400) + 0.5) / 200 - 1  # a symbol
    into_edge = np.pi / 2 * np.clip((abs(cycles) - 0.5) / 0.35 + 0.5, 0, 1)
    own, alias = np.cos(into_edge), np.sin(into_edge)
    matched = own * np.exp(1j * np.pi * _ECHO * cycles) / np.cos(np.pi * _ECHO * cycles)
    tilt = np.tan(np.pi * _ECHO * cycles) / np.tan(np.pi * _ECHO / 2)
    responses = [matched * (-tilt) ** order for order in range(_ORDERS)]
    responses += [4 * matched * alias**2 * (side * cycles > 0) for side in (1, -1)]
    t = np.arange(_SPAN * stride) / stride - _SPAN // 2
    taps = np.array(responses) @ np.exp(-2j * np.pi * np.outer(cycles, t)) / 200 / stride
    return np.array([*taps, taps[0] * np.cos(np.pi * np.arange(len(t)))])


def _times(a: Tensor, b: Tensor) -> Tensor:
    """The product of complex numbers whose parts lie along the second axis, since ONNX has no complex type."""
    (a_real, a_imag), (b_real, b_imag) = a.unbind(1), b.unbind(1)
    return torch.stack([a_real * b_real - a_imag * b_imag, a_real * b_imag + a_imag * b_real], 1)


def _power(z: Tensor) -> Tensor:
    return z.square().sum(1, keepdim=True) + 1e-9


class _CarrierSearch(nn.Module):
    """Each class's log-likelihood at its best phase, and at the best of `drifts` radians over the frame."""

    rings: Tensor
    orders: Tensor
    carriers: Tensor

    def __init__(
        self,
        labels: list[str],
        levels: Sequence[tuple[float, float]],
        harmonics: int,
        segments: int,
        drifts: np.ndarray,
    ) -> None:
        super().__init__()
        orders, rings = QUARTER_HARMONICS[:harmonics], 4 * (harmonics - 1)
        self._shape, self._segments = (-1, len(levels), len(labels)), segments
        self.statistics = len(levels) * (len(labels) + 1)
        self.templates = nn.Parameter(
            as_tensor(polar.log_densities(labels, rings, levels)[:harmonics] * TEMPLATE_SCALE)
        )
        turned = np.outer((np.arange(segments) + 0.5) / segments - 0.5, drifts)
        phases = orders[:, None, None] * (turned[..., None] + np.pi / 2 * np.arange(rings) / rings).reshape(
            segments, -1
        )
        self.register_buffer("carriers", as_tensor(np.stack([np.cos(phases), np.sin(phases)], 1)).flatten(0, 2))
        self.register_buffer("rings", as_tensor(np.arange(rings)))
        self.register_buffer("orders", as_tensor(orders[:, None]))

    def forward(self, radius: Tensor, angle: Tensor) -> list[Tensor]:
        """From [N, T] each, at unit power."""
        count, rings = radius.shape[1] // self._segments, len(self.rings)
        radius, angle = (x[:, : count * self._segments].reshape(-1, 1, count) for x in (radius, angle))
        # A symbol is shared between two rings. How far it reaches past each is cheaper, and differences give the same.
        reach = (radius.transpose(1, 2) * (rings / MAX_RADIUS) + 0.5).clamp(min=1) - self.rings
        phases = self.orders * angle
        harmonics = torch.cat([phases.cos(), phases.sin()], 1) @ nn.functional.hardtanh_(reach, 0, 1)
        harmonics = harmonics.reshape(-1, self._segments, 2, len(self.orders), rings)
        templates = self.templates.diff(dim=1, prepend=torch.zeros_like(self.templates[:, :1]))
        templates = templates / (TEMPLATE_SCALE * count * self._segments)
        series = torch.einsum("nspmr,mrk->nkmps", harmonics, templates).flatten(2)
        # Only the best carrier has a gradient, so the search needs none.
        best = (series.detach() @ self.carriers).max(2).indices
        return polar.best_and_behind((series * self.carriers.T[best]).sum(2).reshape(self._shape), 10)


class Equalising(nn.Module):
    signs: Tensor
    ramp: Tensor
    conjugate: Tensor

    def __init__(self, labels: Sequence[str], frame_length: int, stride: int) -> None:
        super().__init__()
        self.filters = FilterBank(_starting_filters(stride), stride, frame_length)
        count, linear = frame_length // stride, polar.linear_labels(labels)
        self.register_buffer("signs", as_tensor((-1.0) ** np.arange(count)))
        self.register_buffer("ramp", as_tensor(np.linspace(-1, 1, count)))
        self.register_buffer("conjugate", as_tensor(np.array([[1], [-1]])))
        self.steady = _CarrierSearch(linear, _STEADY_LEVELS, 13, 1, np.zeros(1))
        self.drifting = _CarrierSearch(linear, _DRIFTING_LEVELS, 7, min(4, count), np.linspace(-0.9, 0.9, 11))
        statistics = self.steady.statistics + self.drifting.statistics + polar.LAG_STATISTICS + 20
        self.head = perceptron(statistics, _WIDTH, len(labels))

    def forward(self, frames: Tensor) -> Tensor:
        *terms, upper, lower, noise = self.filters(frames)[:, :, 0].contiguous().split(2, 1)
        both = _power(upper + lower).mean(2, keepdim=True)
        tilt = _times(upper - lower, (upper + lower) * self.conjugate).mean(2, keepdim=True) / both
        tilt = tilt * (1 + _power(tilt).square()) ** -0.25  # The series converges only inside the unit circle.
        symbols = terms[-1]
        for term in reversed(terms[:-1]):
            symbols = term + _times(tilt, symbols)

        level = _power(symbols).mean(2, keepdim=True)
        symbols = symbols * level.rsqrt()
        (i, q), power = symbols.unbind(1), _power(symbols)[:, 0]
        angle = (q / torch.where(i.abs() < 1e-4, 1e-4, i)).atan()  # Half a turn makes no difference to it.
        slope = 3 * (power * self.ramp).mean(1, keepdim=True)
        levelled = power / (1 + slope / 2 * self.ramp).clamp(min=0.2).square()

        edges = [edge * _power(edge).mean(2, keepdim=True).rsqrt() for edge in (upper, lower)]
        squares = [_times(z, z) for z in (symbols, *edges)]
        # Lines that tell BPSK, OQPSK, MSK, FSK and a carrier from the rest.
        lines = [*squares, *(z * self.signs for z in (*squares, *edges)), symbols, _times(edges[0], edges[1])]
        lines.append(_times(edges[0], edges[1] * self.conjugate))
        statistics = [
            *self.steady(power.sqrt(), angle),
            *self.drifting((levelled / levelled.mean(1, keepdim=True)).sqrt(), angle),
            polar.squashed(polar.lag_statistics(i, q, power) / 10),
            (_power(torch.stack([z.mean(2) for z in lines], 2))[:, 0] + 1e-3).log(),
            *(_power(z).mean(2).log() for z in (upper, lower, noise, terms[0])),
            level[:, 0].log(),
            tilt[..., 0],
            _power(tilt)[:, 0],
            slope.abs(),
        ]
        return self.head(torch.cat(statistics, 1))
