"""Views of a waveform in which its class shows, whatever its phase, timing and gain. They have no weights.

Complex values are pairs of tensors, since ONNX has no complex numbers.
"""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, pad

CELLS, PATCH = 128, 8
IN_TIME, IN_FREQUENCY = 10 * PATCH, 25  # channels
_BAND_EDGE = 0.275  # cycles a sample; the receiver puts a signal's edge at 0.25

Pair = tuple[Tensor, Tensor]


def _transform(x: Pair) -> Pair:
    real, imag = torch.view_as_real(torch.fft.fft(torch.complex(*x))).permute(2, 0, 1).contiguous()
    return real, imag


def _inverse(x: Pair) -> Pair:
    imag, real = _transform((x[1], x[0]))
    return real / real.shape[1], imag / real.shape[1]


def _power(x: Pair) -> Tensor:
    return torch.addcmul(x[0] * x[0], x[1], x[1])


def _scaled(x: Pair, gain: Tensor) -> Pair:
    return x[0] * gain, x[1] * gain


def _squared(x: Pair) -> Pair:
    return (x[0] - x[1]) * (x[0] + x[1]), 2 * x[0] * x[1]


def _delayed(x: Tensor, lag: int) -> Tensor:
    return pad(x, (lag, -lag))


def _turn(x: Pair, lag: int) -> Pair:
    """Each sample times the conjugate of an earlier one."""
    real, imag = _delayed(x[0], lag), _delayed(x[1], lag)
    return torch.addcmul(x[0] * real, x[1], imag), torch.addcmul(x[1] * real, x[0], imag, value=-1)


def _two_spectra(a: Tensor, b: Tensor) -> tuple[Pair, Pair]:
    """The positive frequencies of two real signals, from one transform."""
    half = a.shape[1] // 2
    real, imag = _transform((a, b))
    back_real, back_imag = (pad(part[:, half + 1 :].flip(1), (1, 0)) for part in (real, imag))
    real, imag = real[:, :half], imag[:, :half]
    return (real + back_real, imag - back_imag), (imag + back_imag, back_real - real)


def _cells(power: Tensor) -> list[Tensor]:
    """The level in each cell, and how far a line stands out of it."""
    cells = power.unflatten(1, (CELLS, -1))
    mean = (cells.mean(2) + 1e-4).log()
    return [mean, 2 * ((cells.amax(2) + 1e-4).log() - mean)]


def _centred(values: Tensor) -> Tensor:
    half = values.shape[1] // 2
    return torch.cat([values[:, half:], values[:, :half]], 1)


def _clock(spectrum: Pair) -> Pair:
    """The clearest line of a spectrum as a wave. In FSK's changes of frequency, that is the symbol clock."""
    power = _power(spectrum)
    level = avg_pool1d(power.unflatten(1, (CELLS, -1)).mean(2)[:, None], 3, 1, 1, count_include_pad=False)[:, 0]
    clearness = (power.unflatten(1, (CELLS, -1)) / (level[..., None] + 1e-9)).flatten(1)
    clearness = pad(clearness[:, 16:], (16, 0))
    weights = (clearness / (clearness.amax(1, keepdim=True) + 1e-9)).clamp(min=0.01).square().square()
    line = _scaled(spectrum, weights)
    wave = _inverse((pad(line[0], (0, power.shape[1])), pad(line[1], (0, power.shape[1]))))
    power = _power(wave)
    return _scaled(wave, (power + 0.1 * power.mean(1, keepdim=True) + 1e-20).rsqrt())


def views(frames: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """In time [N, patches, IN_TIME]; in frequency [N, IN_FREQUENCY, CELLS]; and each patch's share of signal."""
    length = frames.shape[1]
    i, q = frames.permute(2, 0, 1).contiguous()
    power = _power((i, q))
    present = power.sign()
    count = present.sum(1, keepdim=True).clamp(min=1)
    x = _scaled((i, q), (power.sum(1, keepdim=True) / count + 1e-30).rsqrt())

    def varying(values: Tensor) -> Tensor:
        values = (values - (values * present).sum(1, keepdim=True) / count) * present
        return values * ((values * values).sum(1, keepdim=True) + 1e-6).rsqrt()

    spectrum = _transform(x)
    frequencies = torch.arange(length, device=frames.device) / length
    inside = _inverse(
        _scaled(spectrum, ((_BAND_EDGE + 0.015 - torch.minimum(frequencies, 1 - frequencies)) / 0.03).clamp(0, 1))
    )
    # Beside the band are the clicks of unshaped symbols: those of plain FSK, and of OFDM with no cyclic prefix.
    clicks = _power((x[0] - inside[0], x[1] - inside[1])) * present
    clicks = (clicks / (clicks.sum(1, keepdim=True) / count + 1e-6)).clamp(max=30)
    power, inside_power = _power(x), _power(inside)
    hard, inside_hard = _scaled(x, (power + 0.05).rsqrt()), _scaled(inside, (inside_power + 0.05).rsqrt() * present)
    step, two_steps, slow_step = _turn(hard, 1), _turn(inside_hard, 2), _turn(inside_hard, 7)
    change = (two_steps[1] - _delayed(two_steps[1], 2)).square()
    envelope = (inside_power + 1e-4).sqrt()

    of_envelope, of_clicks = _two_spectra(varying(envelope), varying(clicks))
    of_frequency, of_change = _two_spectra(varying(two_steps[1]), varying(change))
    in_time = [
        2 * ((power + 1e-4).sqrt() - 1), 2 * (envelope - 1), 2 * step[0] - 1, 1.5 * step[1], *two_steps, slow_step[1],
        0.3 * (clicks - 1), *_clock(of_change),
    ]  # fmt: skip

    density = _power(spectrum) / count
    doubled = _squared(inside_hard)
    # A chirp times its own past is a tone.
    lines = [_power(_transform(each)) / count for each in (doubled, _squared(doubled), _turn(inside_hard, 24))]
    echoes = _power(_transform((density, torch.zeros_like(density))))[:, : length // 2 + 1] * (count / length**2)
    in_frequency = [view for each in (density, *lines) for view in _cells(_centred(each))]
    in_frequency += [*_cells(echoes[:, 1:]), (echoes[:, 1 : CELLS + 1] + 0.1).log()]
    in_frequency.append(
        (
            _centred(density)[:, (length - 4 * CELLS) // 2 :][:, : 4 * CELLS].unflatten(1, (CELLS, 4)).mean(2) + 1e-4
        ).log()
    )
    for each in map(_power, (of_envelope, of_clicks, of_frequency, of_change)):
        in_frequency += [*_cells(each / 4), (each[:, : 2 * CELLS].unflatten(1, (CELLS, 2)).mean(2) / 4 + 0.01).log()]
    in_frequency.append(torch.linspace(-3, 3, CELLS, device=frames.device).expand(frames.shape[0], -1))
    patches = torch.cat([view.unflatten(1, (-1, PATCH)) for view in in_time], 2)
    return patches, 0.5 * torch.stack(in_frequency, 1), present.unflatten(1, (-1, PATCH)).mean(2)
