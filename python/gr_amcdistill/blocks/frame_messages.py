"""The frame classifier's results as PMT dictionaries.

Building one takes seven calls into PMT. Filling in a serialised one and reading that back takes one.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pmt

from gr_amcdistill.blocks.tags import symbol

# Placeholders whose bytes occur nowhere before them.
_START, _CONFIDENCE, _PROBABILITY = 0x7172737475767778, -1.2345678e-123, -1.2345678e-23


def _serialised(values: Any, kind: str) -> list[bytes]:
    """Each row's bytes, in PMT's order."""
    rows = np.ascontiguousarray(values, f">{kind}").reshape(len(values), -1)
    return rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel().tolist()


class FrameMessages:
    """`radio` is a dictionary of what every message also says."""

    def __init__(self, labels: Sequence[str], radio: Any) -> None:
        self.radio = radio
        self._labels = labels
        self._forms: dict[int, bytes] = {}

    def __call__(self, starts: np.ndarray, probabilities: np.ndarray) -> Iterator[Any]:
        """One for each row that is not NaN."""
        if not (labelled := probabilities[:, 0] >= 0).any():
            return iter(())
        starts, probabilities = starts[labelled], probabilities[labelled]
        best = probabilities.argmax(1)
        confidence = probabilities[np.arange(len(best)), best]
        for label in set(best.tolist()) - self._forms.keys():
            self._forms[label] = self._form(self._labels[label])
        fields = zip(
            _serialised(starts, "i8"), _serialised(confidence, "f8"), _serialised(probabilities, "f4"), strict=True
        )
        return map(pmt.deserialize_str, map(bytes.__mod__, map(self._forms.__getitem__, best.tolist()), fields))

    def _form(self, label: str) -> bytes:
        vector = [_PROBABILITY] * len(self._labels)
        message = pmt.dict_add(self.radio, symbol("probabilities"), pmt.init_f32vector(len(vector), vector))
        message = pmt.dict_add(message, symbol("confidence"), pmt.from_double(_CONFIDENCE))
        message = pmt.dict_add(message, symbol("label"), symbol(label))
        form = pmt.serialize_str(pmt.dict_add(message, symbol("start_sample"), pmt.from_long(_START))).replace(
            b"%", b"%%"
        )
        for value, kind in ((_START, "i8"), (_CONFIDENCE, "f8"), (vector, "f4")):
            form = form.replace(_serialised([value], kind)[0].replace(b"%", b"%%"), b"%b", 1)
        return form
