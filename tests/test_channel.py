import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import gr_amcdistill as amc
from helpers import noise

QUIET = 200


def tone(count, frequency):
    return np.exp(2j * np.pi * frequency * np.arange(count)).astype(np.complex64)


def test_noise_is_white_gaussian_and_never_repeats(instruction_set):
    added = amc.Channel(7).process(np.zeros(2**20)).samples
    assert np.mean(abs(added) ** 2) == pytest.approx(10**-0.7, rel=0.005)
    assert stats.kstest(added.view(np.float32) / np.sqrt(10**-0.7 / 2), "norm").pvalue > 0.001
    correlation = abs(np.fft.ifft(abs(np.fft.fft(added)) ** 2))
    assert correlation[1:].max() < 0.005 * correlation[0]
    assert len(np.unique(added)) == len(added)


def test_each_frames_snr_is_the_one_marked():
    received = amc.Channel([-6, 0, 18], gain_db=6).process(np.zeros(200 * 1024))
    measured = 6 - 10 * np.log10(np.mean(abs(received.samples.reshape(200, -1)) ** 2, axis=1))
    np.testing.assert_allclose(measured, received.marks["snr_db"].values, atol=0.6)
    assert set(received.marks["snr_db"].values) == {-6, 0, 18}


def test_carrier_phase_and_gain(instruction_set):
    channel = amc.Channel(QUIET, carrier_offset_hz=1234.5, phase=0.7, gain_db=-20)
    expected = 0.1 * np.exp(0.7j) * tone(600_000, 1234.5 / 200e3)
    np.testing.assert_allclose(channel.process(np.ones(600_000)).samples, expected, atol=1e-5)


@pytest.mark.parametrize("ppm", [-3000, 50])
def test_a_clock_offset_scales_time(instruction_set, ppm):
    samples = amc.Channel(QUIET, clock_offset_ppm=ppm).process(tone(600_000, 0.13)).samples
    assert len(samples) == pytest.approx(600_000 / (1 + ppm * 1e-6), abs=20)
    np.testing.assert_allclose(samples[16:], tone(len(samples), 0.13 * (1 + ppm * 1e-6))[16:], atol=3e-3)


@pytest.mark.parametrize("k_factor", [0, 4])
def test_the_envelope_follows_rice(instruction_set, k_factor):
    channel = amc.Channel(QUIET, fading=amc.Multipath(k_factor=k_factor), new_fade_each_frame=True, frame_length=16)
    envelope = abs(channel.process(np.ones(16 * 4000)).samples[8::16])
    theory = stats.rice(np.sqrt(2 * k_factor), scale=np.sqrt(0.5 / (k_factor + 1)))
    assert stats.kstest(envelope, theory.cdf).pvalue > 0.001


def test_fading_decorrelates_as_jakes_says():
    channel = amc.Channel(QUIET, fading=amc.Multipath(doppler_hz=200), new_fade_each_frame=True)
    gains = channel.process(np.ones(3000 * 1024)).samples.reshape(3000, -1)
    correlation = np.mean(gains * gains[:, :1].conj(), axis=0)
    np.testing.assert_allclose(correlation, special.j0(2 * np.pi * 1e-3 * np.arange(1024)), atol=0.06)


def test_paths_have_their_delays_and_gains():
    impulses = np.tile(np.eye(64)[0], 4000)
    channel = amc.Channel(QUIET, fading=amc.Multipath((0, 9), (0, -6)), new_fade_each_frame=True, frame_length=64)
    profile = np.mean(abs(channel.process(impulses).samples.reshape(4000, -1)) ** 2, axis=0)
    np.testing.assert_allclose(profile, 0.8 * np.eye(64)[0] + 0.2 * np.eye(64)[9], rtol=0.06, atol=1e-6)


def test_the_twin_has_the_same_noise_and_no_fading():
    settings, sent = {"carrier_offset_hz": 500, "phase": 1, "seed": 4}, noise(5000)
    faded = amc.Channel(3, fading="rayleigh", **settings).process(sent)
    np.testing.assert_array_equal(faded.twin, amc.Channel(3, **settings).process(sent).samples)
    quiet = amc.Channel(QUIET, fading="rayleigh", **settings).process(sent)
    np.testing.assert_allclose(faded.samples - quiet.samples, faded.twin - quiet.twin, atol=1e-5)
    assert np.mean(abs(quiet.samples - quiet.twin) ** 2) > 0.01


@given(st.lists(st.integers(0, 6000), max_size=8).map(sorted), st.sampled_from([0, amc.Uniform(-900, 900)]))
def test_output_does_not_depend_on_how_the_input_is_cut(cuts, ppm):
    settings = {"fading": "none,rician", "clock_offset_ppm": ppm, "carrier_offset_hz": [-90, 700], "frame_length": 200}
    sent, channel = noise(6000), amc.Channel([0, 20], **settings)
    pieces = [channel.process(piece).samples for piece in np.split(sent, cuts)]
    np.testing.assert_allclose(
        np.concatenate(pieces), amc.Channel([0, 20], **settings).process(sent).samples, atol=1e-5
    )


def test_a_change_applies_from_the_next_frame():
    channel = amc.Channel(QUIET)
    channel.process(np.ones(1000))
    channel.update(gain_db=20)
    np.testing.assert_allclose(channel.process(np.ones(100)).samples, [1] * 24 + [10] * 76, atol=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {"snr_db": "high"},
        {"snr_db": []},
        {"fading": "ricean"},
        {"carrier_offset_hz": 1e6},
        {"phase": amc.Uniform(2, 1)},
    ],
)
def test_impossible_settings_are_named(settings):
    with pytest.raises(amc.AmcError, match=next(iter(settings))):
        amc.Channel(**settings)
