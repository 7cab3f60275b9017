"""What the Qt blocks check first."""

from gr_amcdistill.errors import AmcError


def require_qt(block: str) -> None:
    try:
        from PyQt5 import QtWidgets
    except ImportError:
        raise AmcError(f"{block} needs PyQt5, which comes with GNU Radio's Qt blocks.") from None
    if not QtWidgets.QApplication.instance():
        raise AmcError(f"{block} needs a Qt flowgraph.")
