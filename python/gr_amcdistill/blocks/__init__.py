"""GNU Radio blocks. Each only adapts buffers, tags and messages to a plain object."""

from gr_amcdistill.errors import AmcError

try:
    import gnuradio.gr  # noqa: F401
except ImportError as error:
    raise AmcError(f"GNU Radio cannot be imported ({error}). `amcdistill doctor` says why.") from None

from gr_amcdistill.blocks.capture import capture
from gr_amcdistill.blocks.channel import channel
from gr_amcdistill.blocks.classifier import classifier
from gr_amcdistill.blocks.label_display import label_display
from gr_amcdistill.blocks.labeller_sink import labeller_sink
from gr_amcdistill.blocks.light_link import cap_modulator, cap_receiver, underwater_channel
from gr_amcdistill.blocks.perturbation_injector import perturbation_injector
from gr_amcdistill.blocks.recording_source import recording_source
from gr_amcdistill.blocks.script import end_plainly_on_error
from gr_amcdistill.blocks.sigmf_recorder import sigmf_recorder
from gr_amcdistill.blocks.signal_classifier import signal_classifier
from gr_amcdistill.blocks.simulated_band import simulated_band
from gr_amcdistill.blocks.transmitter import transmitter
from gr_amcdistill.blocks.waterfall import waterfall

__all__ = [
    "cap_modulator",
    "cap_receiver",
    "capture",
    "channel",
    "classifier",
    "end_plainly_on_error",
    "label_display",
    "labeller_sink",
    "perturbation_injector",
    "recording_source",
    "sigmf_recorder",
    "signal_classifier",
    "simulated_band",
    "transmitter",
    "underwater_channel",
    "waterfall",
]
