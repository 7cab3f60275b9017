import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import logsumexp, softmax

import gr_amcdistill as amc
from gr_amcdistill.signals.constellations import LINEAR_LABELS
from helpers import noise, random_symbols

OWN = [noise(37, seed=5), np.array([0.5j]), np.array([1, 1, -1, 3j]), 40 * amc.constellation("32QAM")]
CLASSES = [*map(amc.constellation, LINEAR_LABELS), *OWN]


def exponents(symbols, variance, points):
    differences = points.astype(complex) - symbols.astype(complex)[..., None]
    return differences, -(abs(differences) ** 2) / variance


def reference(symbols, variance, classes):
    each = [logsumexp(exponents(symbols, variance, p)[1], -1) - np.log(len(p) * np.pi * variance) for p in classes]
    return np.sum(each, axis=-1).T


def received(snr_db, length):
    sent = [random_symbols(label, length, seed) for seed, label in enumerate(LINEAR_LABELS)]
    return (sent + noise(len(sent) * length, 10 ** (-snr_db / 10)).reshape(len(sent), -1)).astype(np.complex64)


@pytest.mark.parametrize("snr_db", range(-20, 61, 10))
@pytest.mark.parametrize("length", [1, 7, 129])
def test_matches_float64(instruction_set, snr_db, length):
    symbols, variance = received(snr_db, length), 10 ** (-snr_db / 10)
    symbols[::3, 0] *= 1000
    found = amc.log_likelihoods(symbols, variance, [*LINEAR_LABELS, *OWN])
    np.testing.assert_allclose(found, reference(symbols, variance, CLASSES), rtol=1e-4, atol=0.01)


@pytest.mark.parametrize("snr_db", [-20, 10, 60])
def test_errors_do_not_pile_up_in_a_long_frame(instruction_set, snr_db):
    variance, classes = 10 ** (-snr_db / 10), [amc.constellation(name) for name in ("16QAM", "32QAM", "32APSK")]
    symbols = (random_symbols("16QAM", 50_001) + noise(50_001, variance))[None]
    found = amc.log_likelihoods(symbols, variance, classes)
    np.testing.assert_allclose(found, reference(symbols, variance, classes), rtol=1e-4, atol=0.01)


@pytest.mark.parametrize("snr_db", [-20, 0, 15, 30])
def test_gradient_matches_float64(instruction_set, snr_db):
    symbols, variance = received(snr_db, 19), 10 ** (-snr_db / 10)
    for number, points in enumerate(CLASSES[:-1]):
        differences, logs = exponents(symbols, variance, points)
        expected = -3 * 2 / variance * (softmax(logs, -1) * differences).sum(-1)
        weights = -3 * np.eye(len(CLASSES))[number]
        found = amc.log_likelihood_gradient(symbols, variance, CLASSES, weights)
        np.testing.assert_allclose(found, expected, rtol=2e-3, atol=2e-3 / variance)


def test_gradient_is_the_slope_of_the_likelihood():
    symbols, step = received(8, 5)[:1], noise(5, 1e-6, seed=9)
    rise = amc.log_likelihoods(symbols + step, 0.2, "64APSK") - amc.log_likelihoods(symbols - step, 0.2, "64APSK")
    slope = np.vdot(amc.log_likelihood_gradient(symbols, 0.2, "64APSK"), step).real
    assert slope == pytest.approx(rise.item() / 2, rel=0.02)


def test_the_density_integrates_to_one():
    axis = np.linspace(-3, 3, 301)
    grid = (axis[:, None] + 1j * axis).reshape(-1, 1)
    area = np.exp(amc.log_likelihoods(grid, 0.05, LINEAR_LABELS)).sum(axis=0) * (axis[1] - axis[0]) ** 2
    np.testing.assert_allclose(area, 1, atol=1e-3)


def test_each_frame_has_its_own_variance():
    symbols, variances = received(10, 33)[:3], [0.01, 0.3, 7]
    expected = [
        reference(frame[None], variance, CLASSES)[0] for frame, variance in zip(symbols, variances, strict=True)
    ]
    np.testing.assert_allclose(amc.log_likelihoods(symbols, variances, CLASSES), expected, rtol=1e-4, atol=0.01)


@given(
    arrays(np.float32, (2, 38), elements=st.floats(width=32, allow_nan=False, allow_infinity=False)),
    st.floats(-300, 300),
)
@example(np.full((2, 38), 1e30, np.float32), -290)
def test_finite_input_never_gives_nan(values, exponent):
    arguments = values.view(np.complex64), 10**exponent, ["BPSK", "128QAM", "16APSK"]
    assert not np.isnan(amc.log_likelihoods(*arguments)).any()
    assert not np.isnan(amc.log_likelihood_gradient(*arguments)).any()
    np.testing.assert_allclose(amc.posteriors(*arguments).sum(axis=1), 1, rtol=1e-5)


@given(arrays(np.int8, st.tuples(st.integers(1, 6), st.just(2)), elements=st.integers(-4, 4)), st.integers(0, 3))
def test_any_symmetry_of_a_users_points_is_handled(corners, mirrors):
    points = corners @ np.array([0.3, 0.3j])
    for image in (np.conj, np.negative, lambda p: 1j * p)[:mirrors]:
        points = np.concatenate([points, image(points)])
    points, symbols = points.astype(np.complex64), noise(50, 2)[None]
    for variance in (0.003, 0.1, 3):
        found = amc.log_likelihoods(symbols, variance, [points])
        np.testing.assert_allclose(found, reference(symbols, variance, [points]), rtol=1e-4, atol=0.01)


@pytest.mark.parametrize(
    ("variance", "labels", "message"),
    [
        (0, "BPSK", "positive"),
        ([1, 2, 3], "BPSK", "shape"),
        (1, "FM", "not a linear"),
        (1, [[np.nan]], "constellation"),
    ],
)
def test_bad_input_is_named(variance, labels, message):
    with pytest.raises(amc.AmcError, match=message):
        amc.log_likelihoods(np.ones((2, 4)), variance, labels)
