import numpy as np
import onnx
import pmt
import pytest
from gnuradio import blocks as stock
from gnuradio import gr

import gr_amcdistill as amc
from flowgraphs import head, results, run, source, tag, tag_values
from gr_amcdistill import blocks
from helpers import noise, python, succeeded


def injected(samples, tags=(), chunk=None, **settings):
    first, injector, sink = source(samples, tags), blocks.perturbation_injector(**settings), stock.vector_sink_c()
    if chunk:
        first.set_max_noutput_items(chunk)
    run(first, injector, sink)
    assert injector.error is None
    return np.array(sink.data(), np.complex64), injector, sink


def ratio_db(samples, output):
    return 10 * np.log10(np.mean(abs(samples) ** 2) / np.mean(abs(output - samples) ** 2))


@pytest.mark.parametrize("count", [1, 1023, 1024, 300_001])
def test_off_it_is_bit_exact_and_keeps_tags_and_length(count):
    samples = np.random.default_rng(0).integers(0, 0x7F000000, 2 * count, np.uint32).view(np.complex64)
    samples[0] = complex(-0.0, np.inf)
    output, injector, sink = injected(samples, [tag(0, "mine", 1), tag(count - 1, "mine", 2)], enabled=False)
    assert output.tobytes() == samples.tobytes()
    assert tag_values(sink, "mine") == [(0, 1), (count - 1, 2)]
    assert injector.achieved_spr_db() is None


@pytest.mark.parametrize("attack", ["universal", "noise", "fgsm", "pgd", "pgd-l2"])
def test_it_reports_the_ratio_that_it_produced(attack, instruction_set):
    samples = noise(10 * 1024, 9)
    output, injector, _ = injected(samples, attack=attack, spr_db=14)
    assert injector.achieved_spr_db() == pytest.approx(ratio_db(samples, output), abs=0.01)
    assert 13.99 < ratio_db(samples, output) < (17 if attack == "pgd" else 14.1)


def test_the_result_does_not_depend_on_how_the_stream_is_cut():
    samples = noise(20_007)
    whole = injected(samples)[0]
    np.testing.assert_array_equal(injected(samples, chunk=333)[0], whole)
    assert ratio_db(samples[-551:], whole[-551:]) == pytest.approx(20, abs=1)


def test_frames_start_again_at_a_radios_tags():
    samples = noise(5000)
    output = injected(samples, [tag(1500, "rx_freq", 1e8)], attack="fgsm")[0]
    np.testing.assert_array_equal(output[1024:1500], samples[1024:1500])
    np.testing.assert_array_equal(output[1500:], injected(samples[1500:], attack="fgsm")[0])


@pytest.mark.parametrize("attack", ["universal", "pgd"])
@pytest.mark.parametrize("tags", [[], [tag(0, "signal_power", 1.0)]], ids=["measured", "tagged"])
def test_frames_without_a_power_pass_unchanged(attack, tags):
    samples = noise(4096)
    samples /= np.sqrt(np.mean(abs(samples[2048:]) ** 2))
    samples[:1024], samples[1500] = 0, np.nan
    output, injector, _ = injected(samples, tags, attack=attack)
    np.testing.assert_array_equal(output[:2048], samples[:2048])
    assert injector.achieved_spr_db() == pytest.approx(ratio_db(samples[2048:], output[2048:]), abs=0.01)


def test_truth_tags_set_the_power_and_the_label():
    chain = blocks.transmitter("QPSK"), blocks.channel(-6), head(8192)
    clean = run(*chain, stock.vector_sink_c())
    samples = np.array(clean.data(), np.complex64)
    output = injected(samples, clean.tags(), attack="fgsm")[0]
    assert np.mean(abs(output - samples) ** 2) == pytest.approx(0.01, rel=0.03)  # The noise is four times the signal.

    lie = [found for found in clean.tags() if str(found.key) != "modulation"] + [tag(0, "modulation", "FM")]
    assert not np.allclose(injected(samples, lie, attack="fgsm")[0], output, atol=0.05)


def test_it_misleads_the_standard_model_and_not_the_robust_one():
    def accuracy(model, **settings):
        chain = blocks.transmitter("16QAM"), blocks.channel(6), head(60 * 1024)
        messages = results(blocks.classifier(model), *chain, blocks.perturbation_injector(model, "pgd", **settings))
        assert len(messages) == 60
        return np.mean([message["label"] == "16QAM" for message in messages])

    assert accuracy("paper-awgn", enabled=False) > 0.95
    assert accuracy("paper-awgn") < accuracy("paper-awgn-robust") - 0.3


def test_the_ratio_and_the_switch_change_while_it_runs():
    chain = stock.vector_source_c(noise(4096), True), blocks.perturbation_injector(), stock.null_sink(8)
    graph, store, injector = gr.top_block(), stock.message_debug(), chain[1]
    graph.connect(*chain)
    graph.msg_connect(injector, "ratio", store, "store")
    graph.start()
    try:
        for spr_db in (20, 3):
            injector.set_spr_db(spr_db)
            while not store.num_messages() or injector.achieved_spr_db() is None:
                assert injector.error is None
            assert injector.achieved_spr_db() == pytest.approx(spr_db, abs=0.01)
        injector.set_enabled(False)
        passed = chain[2].nitems_read(0)
        while chain[2].nitems_read(0) < passed + 10**6:
            assert injector.achieved_spr_db() is None
    finally:
        graph.stop()
        graph.wait()
    assert pmt.to_python(store.get_message(0))["spr_db"] == pytest.approx(20, abs=0.01)


def test_a_foreign_tag_of_our_name_is_named():
    injector = blocks.perturbation_injector()
    run(source(noise(2048), [tag(0, "signal_power", "high")]), injector, stock.null_sink(8))
    assert "`signal_power` tags" in str(injector.error)


def test_universal_and_noise_need_no_torch():
    code = "from gr_amcdistill import blocks; import sys; b = blocks.perturbation_injector(); b.set_attack('noise')"
    assert succeeded(python("-c", f"{code}; print('torch' in sys.modules)")).strip() == "False"


def test_a_gradient_attack_on_a_foreign_network_is_refused(tmp_path):
    model = onnx.load(amc.Classifier().path)
    (entry,) = model.metadata_props
    entry.value = entry.value.replace('"name": "compact"', '"name": "custom mine"')
    onnx.save(model, tmp_path / "foreign.onnx")
    injector = blocks.perturbation_injector(tmp_path / "foreign.onnx", "noise")
    with pytest.raises(amc.AmcError, match="cannot be loaded into PyTorch"):
        injector.set_attack("pgd")
    with pytest.raises(amc.AmcError, match="Did you mean pgd"):
        blocks.perturbation_injector(attack="pdg")
