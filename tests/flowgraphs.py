"""Small flowgraphs around our blocks."""

import pmt
from gnuradio import blocks as stock
from gnuradio import gr


def tag(offset, key, value):
    made = gr.tag_t()
    made.offset, made.key, made.value = offset, pmt.intern(key), pmt.to_pmt(value)
    return made


def source(samples, tags=()):
    return stock.vector_source_c(samples, False, 1, list(tags))


def head(count):
    return stock.head(gr.sizeof_gr_complex, count)


def run(*chain):
    graph = gr.top_block()
    graph.connect(*chain)
    graph.run()
    return chain[-1]


def results(classifier, *upstream, then=None):
    """Everything that a classifier publishes, as dictionaries."""
    graph, store = gr.top_block(), stock.message_debug()
    graph.connect(*upstream, classifier, *([then] if then else []))
    graph.msg_connect(classifier, "results", store, "store")
    graph.run()
    return [pmt.to_python(store.get_message(number)) for number in range(store.num_messages())]


def tag_values(sink, key):
    return [(found.offset, pmt.to_python(found.value)) for found in sink.tags() if str(found.key) == key]
