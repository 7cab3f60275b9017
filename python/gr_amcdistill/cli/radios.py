"""Why a radio does not open: its driver, its permissions, the kernel's TV module, or its absence."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

# USB vendor and product of the usual radios, by SoapySDR's name for their driver.
_USB_IDS = {
    "rtlsdr": ("0bda:2832", "0bda:2838"),
    "hackrf": ("1d50:6089", "1d50:604b"),
    "airspy": ("1d50:60a1",),
    "airspyhf": ("03eb:800c",),
    "bladerf": ("2cf0:5246", "2cf0:5250", "1d50:6066"),
}
_RULES = "Install its udev rules (Debian's {driver} package has them), join the group plugdev, and plug it in again."


class Finding(NamedTuple):
    state: str  # ok, absent or BROKEN
    what: str
    advice: str = ""


def installed_drivers(root: Path = Path("/")) -> set[str]:
    """From the files, since asking SoapySDR would have its network drivers search the network."""
    prefixes = [root / prefix.lstrip("/") for prefix in {sys.base_prefix, "/usr", "/usr/local"}]
    folders = [f for prefix in prefixes for lib in ("lib*", "lib/*") for f in prefix.glob(f"{lib}/SoapySDR/modules*")]
    folders += map(Path, filter(None, os.environ.get("SOAPY_SDR_PLUGIN_PATH", "").split(os.pathsep)))
    names = (path.stem.lower() for folder in folders for path in folder.glob("*.so"))
    return {name.removeprefix("lib").removesuffix("support") for name in names}


def examine(driver: str, root: Path = Path("/")) -> Finding:
    """One kind of radio, on the system whose files are under `root`."""
    known = _USB_IDS.get(driver, ())
    devices = [
        path.parent
        for path in sorted(root.glob("sys/bus/usb/devices/*/idVendor"))
        if f"{path.read_text().strip()}:{path.with_name('idProduct').read_text().strip()}" in known
    ]
    if driver not in (installed := installed_drivers(root)):
        packages = f"`apt install soapysdr-module-{driver}`, or `conda install -c conda-forge soapysdr-module-{driver}`"
        others = f" Those installed are {', '.join(sorted(installed))}." if installed else ""
        return Finding(
            "BROKEN" if devices else "absent", f"SoapySDR has no {driver} driver", f"Run {packages}.{others}"
        )
    if not devices:
        where = "on USB" if known else "that answers"
        return Finding(
            "absent", f"the {driver} driver is installed, but there is no such device {where}", "Plug one in."
        )
    for device in devices:
        bus, number = (int((device / name).read_text()) for name in ("busnum", "devnum"))
        node = root / f"dev/bus/usb/{bus:03d}/{number:03d}"
        if not os.access(node, os.R_OK | os.W_OK):
            return Finding(
                "BROKEN",
                f"you have no permission to open {node}",
                _RULES.format(driver=driver.replace("rtlsdr", "rtl-sdr")),
            )
        if any(link.resolve().name.startswith("dvb_usb") for link in device.glob("*/driver")):
            return Finding(
                "BROKEN",
                "the kernel's DVB television module holds the radio",
                "Run `sudo modprobe -r dvb_usb_rtl28xxu`, "
                "and put `blacklist dvb_usb_rtl28xxu` in /etc/modprobe.d/rtl.conf.",
            )
    return Finding("ok", f"{len(devices)} {driver} on USB, with its driver and permissions")


def findings(root: Path = Path("/")) -> list[Finding]:
    """Of every usual radio that is plugged in, or else of the RTL-SDR."""
    return [found for driver in _USB_IDS if (found := examine(driver, root)).state != "absent"] or [
        examine("rtlsdr", root)
    ]
