import threading

import numpy as np
import pmt
import pytest
from gnuradio import blocks as stock
from gnuradio import gr

import gr_amcdistill as amc
from flowgraphs import head, results, run, source, tag, tag_values
from gr_amcdistill import blocks
from gr_amcdistill.receiver.feed import Feed
from gr_amcdistill.receiver.judges import Judges
from gr_amcdistill.receiver.stream import Receiver
from helpers import link, noise, write_sigmf


@pytest.fixture
def frames(small_dataset):
    return small_dataset.frames(np.arange(700))


def test_a_flowgraph_captures_and_resumes_the_same_frames_as_python(tmp_path):
    blocks.capture(tmp_path / "graph", "fading", 600, seed=2)
    (first, second) = blocks.capture(tmp_path / "graph", "fading", 1500, seed=2, if_exists="resume")
    (expected,) = amc.capture(tmp_path / "plain", "fading", 1500, seed=2)
    for name in ("frames", "twins", "labels", "posteriors"):
        found = np.concatenate([getattr(first, name), getattr(second, name)])
        np.testing.assert_allclose(found, getattr(expected, name), atol=1e-5)


def test_transmitter_tags_and_setters():
    transmitter = blocks.transmitter("FM")
    transmitter.set_modulations("bpsk")
    transmitter.set_samples_per_symbol(1)
    with pytest.raises(amc.AmcError, match="rolloff"):
        transmitter.set_rolloff(2)
    sink = run(transmitter, head(3000), stock.vector_sink_c())
    np.testing.assert_allclose(np.abs(sink.data()), 1, atol=1e-5)
    assert tag_values(sink, "modulation") == [(0, "BPSK"), (1024, "BPSK"), (2048, "BPSK")]
    assert tag_values(sink, "samples_per_symbol") == [(0, 1)]


@pytest.mark.parametrize("ppm", [0, -10_000, 700])
def test_the_channel_keeps_tags_on_their_samples(ppm):
    sent, places = np.zeros(700_000, np.complex64), [40, 1023, 262_144, 650_001]
    sent[places] = 1
    channel = blocks.channel(0, clock_offset_ppm=ppm)
    channel.set_snr_db(100)
    sink = run(source(sent, [tag(place, "mine", place) for place in places]), channel, stock.vector_sink_c())
    offsets, values = zip(*tag_values(sink, "mine"), strict=True)
    assert list(values) == places
    assert all(np.abs(sink.data())[np.add.outer(offsets, [-1, 0])].max(axis=1) > 0.6)
    assert len(sink.data()) == pytest.approx(700_000 / (1 + 1e-6 * ppm), abs=17 if ppm else 0)


def test_the_labeller_resumes_only_the_same_stream(tmp_path):
    def capture(frames, seed):
        sink = blocks.labeller_sink(tmp_path, "BPSK,FM", frames, if_exists="resume")
        return run(blocks.transmitter("BPSK,FM"), blocks.channel(seed=seed, clock_offset_ppm=90), sink).error

    assert (capture(30, seed=1), capture(50, seed=1)) == (None, None)
    assert "cannot be resumed" in str(capture(80, seed=2))
    dataset = amc.load_dataset(tmp_path)
    assert np.bincount(dataset.true_labels).tolist() == [25, 25]
    assert len(np.unique(dataset.frames(np.arange(50))[:, 0])) == 50


@pytest.mark.parametrize(
    ("upstream", "message"),
    [
        (lambda: [source(noise(20_000))], "needs our Transmitter"),
        (lambda: [blocks.transmitter()], "needs our Channel"),
        (lambda: [blocks.transmitter(), blocks.channel(fading="rician")], "twin"),
        (lambda: [blocks.transmitter(), blocks.channel(frame_length=512)], "frame_length"),
        (lambda: [blocks.transmitter("8QAM-CIR"), blocks.channel()], "not among"),
        (lambda: [blocks.transmitter("paper"), blocks.channel(20), blocks.channel(0, seed=1)], "do not match"),
        (lambda: [blocks.transmitter("paper"), stock.multiply_const_cc(0.5), blocks.channel()], "do not match"),
    ],
)
def test_a_miswired_labeller_says_so_and_ends(tmp_path, upstream, message):
    assert message in str(run(*upstream(), blocks.labeller_sink(tmp_path)).error)


def test_a_capture_survives_being_locked_and_unlocked(tmp_path):
    chain = blocks.transmitter("paper"), blocks.channel(18), blocks.labeller_sink(tmp_path, frames=12_000)
    graph = gr.top_block()
    graph.connect(*chain)
    graph.start()
    while chain[2].frames_stored < 300 and not chain[2].stopped.wait(0.001):
        pass
    graph.lock()
    stored_before = chain[2].frames_stored
    graph.unlock()
    graph.wait()
    dataset = amc.load_dataset(tmp_path)
    assert stored_before < len(dataset) == 12_000
    np.testing.assert_array_equal(dataset.posteriors.argmax(1), dataset.true_labels)


def test_an_interrupted_capture_stops_its_flowgraph_and_can_resume(tmp_path):
    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        blocks.capture(tmp_path, frames=10**6, progress=interrupt)
    stored = len(amc.load_dataset(tmp_path))
    assert len(blocks.capture(tmp_path, frames=stored + 9, if_exists="resume")) == stored + 9


def test_the_transmitter_does_not_run_far_ahead_of_its_listener():
    transmitter = blocks.transmitter()
    run(transmitter, blocks.channel(), head(10), stock.null_sink(8))
    assert transmitter.nitems_written(0) < 2**20


def test_a_restart_begins_a_new_frame(frames):
    feed, classifier, sink = (
        source(frames.ravel()[:3500]),
        blocks.classifier(probability_stream=True),
        stock.vector_sink_f(20),
    )
    for _ in range(2):
        run(feed, classifier, sink)
        feed.rewind()
    np.testing.assert_allclose(*np.reshape(sink.data(), (2, 3, 20)), atol=1e-5)


def test_every_whole_frame_is_classified_as_in_python(frames):
    sink = stock.vector_sink_f(20)
    classifier = blocks.classifier(probability_stream=True)
    found = results(classifier, source(np.append(frames, frames[0, :1000])), then=sink)
    expected = amc.Classifier("paper-awgn").predict(frames)
    assert [result["start_sample"] for result in found] == list(range(0, 700 * 1024, 1024))
    assert [result["label"] for result in found] == [classifier.labels[best] for best in expected.argmax(1)]
    np.testing.assert_allclose([result["confidence"] for result in found], expected.max(1), atol=1e-5)
    np.testing.assert_allclose([result["probabilities"] for result in found], expected, atol=1e-5)
    np.testing.assert_allclose(np.reshape(sink.data(), (-1, 20)), expected, atol=1e-5)


def test_unusable_frames_get_no_label_and_the_stream_goes_on(frames):
    frames[1, 5], frames[2], frames[3, 0] = np.nan, 0, np.inf
    sink = stock.vector_sink_f(20)
    found = results(blocks.classifier(probability_stream=True), source(frames[:5].ravel()), then=sink)
    assert [result["start_sample"] for result in found] == [0, 4096]
    np.testing.assert_allclose(np.reshape(sink.data(), (5, 20)).sum(1), [1, 0, 0, 0, 1], atol=1e-5)


def test_no_frame_spans_a_retune(frames):
    time = pmt.make_tuple(pmt.from_uint64(9), pmt.from_double(0.5))
    tags = [tag(0, "rx_freq", 1e8), tag(1500, "rx_freq", 2e8), tag(1500, "rx_time", 0), tag(3548, "rx_rate", 1e6)]
    tags[2].value = time
    found = results(blocks.classifier(synchronised=True), source(frames.ravel()[:5000], tags))
    assert [(r["start_sample"], r["rx_freq"]) for r in found] == [(0, 1e8), (1500, 2e8), (2524, 2e8), (3548, 2e8)]
    assert "rx_time" not in found[0]
    assert (found[2]["rx_time"], found[2]["rx_time_sample"]) == ((9, 0.5), 1500)


def test_a_synchronised_model_refuses_a_radio(frames):
    classifier = blocks.classifier()
    assert results(classifier, source(frames.ravel(), [tag(0, "rx_freq", 1e8)])) == []
    assert "signal classifier" in str(classifier.error)


def test_pooling_frames_tells_what_one_cannot():
    def accuracy(pool):
        classifier = blocks.classifier(classes="16QAM,64QAM,256QAM", pool=pool)
        found = results(classifier, blocks.transmitter("64QAM"), blocks.channel(6), head(1200 * 1024))
        assert [result["start_sample"] for result in found] == list(range(0, 1200 * 1024, pool * 1024))
        return np.mean([result["label"] == "64QAM" for result in found])

    assert accuracy(1) < 0.9 < accuracy(60)


def test_the_signal_classifier_ends_with_what_python_gives(tmp_path):
    samples = np.concatenate([link("QPSK", 130_000), noise(300_000, 0.04), link("16QAM")])
    meta = write_sigmf(tmp_path / "a", samples, rate=48e3, captures=[{"core:sample_start": 0, "core:frequency": 1e8}])
    found = results(blocks.signal_classifier(1e6), blocks.recording_source(meta))
    states = [(result.pop("id"), result.pop("final")) for result in found]
    assert states == [(0, False), (0, False), (0, False), (0, True), (1, True)]
    assert found[-2:] == amc.classify(meta)
    assert [result["label"] for result in found[-2:]] == ["QPSK", "16QAM"]


@pytest.mark.parametrize("realtime", [False, True])
def test_the_signal_classifier_runs_again_and_unheard(realtime):
    classifier, feed = blocks.signal_classifier(1e6, realtime), source(link("BPSK"))
    graph, store = gr.top_block(), stock.message_debug()
    graph.connect(feed, classifier)
    graph.msg_connect(classifier, "results", store, "store")
    for runs in (1, 2):
        graph.run()
        feed.rewind()
        assert store.num_messages() == runs
    assert run(source(link("BPSK")), blocks.signal_classifier(1e6, realtime)).error is None


def test_realtime_skips_rather_than_waits_and_keeps_its_place():
    published, free = [], threading.Event()
    feed = Feed(Receiver(Judges(), lambda result: (free.wait(), published.append(result)), 48e3), realtime=True)
    samples = link("QPSK", 20_000)
    for _ in range(60):
        feed.push(samples)
    free.set()
    feed.finish()
    feed.push(link("BPSK"))
    feed.finish()
    assert 30 * len(samples) < feed.skipped_samples < 60 * len(samples)
    assert (published[-1]["label"], published[-1]["start_sample"]) == ("BPSK", 60 * len(samples))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: blocks.classifier("missing.onnx"), "no model file"),
        (lambda: blocks.classifier(classes="OFDM"), "unknown class"),
        (lambda: blocks.classifier(pool=0), "pool"),
        (lambda: blocks.signal_classifier(0), "sample rate"),
        (lambda: blocks.signal_classifier(1e6, model="paper-awgn"), "synchronised"),
        (lambda: blocks.labeller_sink(""), "folder"),
        (lambda: blocks.recording_source("missing.wav"), "no file"),
    ],
)
def test_bad_parameters_are_refused_before_any_work(make, message):
    with pytest.raises(amc.AmcError, match=message):
        make()
