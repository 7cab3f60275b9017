"""Results of the blind path as the cells of a table."""

from typing import Any

from gr_amcdistill.cli.options import with_prefix


def signal_table(results: list[dict[str, Any]], sample_rate: float | None) -> tuple[list[str], list[list[str]]]:
    """Headings and rows, without the columns that are empty."""
    rows = [signal_row(result, sample_rate) for result in results]
    headings = [heading for heading in (rows[0] if rows else ()) if any(row[heading] != "-" for row in rows)]
    return headings, [[row[heading] for heading in headings] for row in rows]


def signal_row(result: dict[str, Any], sample_rate: float | None) -> dict[str, str]:
    from gr_amcdistill.receiver.display import percent

    def time(samples: int) -> str:
        if not sample_rate:
            return f"{samples:,}"
        seconds = samples / sample_rate
        return f"{seconds:.{3 + (seconds >= 1) * len(str(int(seconds)))}g} s"

    return {
        "Start": time(result["start_sample"]),
        "Length": time(result["sample_count"]),
        "Frequency": with_prefix(result["frequency_hz"], "Hz", 7),
        "Offset": with_prefix(result["offset_hz"], "Hz"),
        "Bandwidth": with_prefix(result["bandwidth_hz"], "Hz", 3),
        "Symbol rate": with_prefix(result["symbol_rate"], "Bd"),
        "SNR": "-" if result["snr_db"] is None else f"{result['snr_db']:.0f} dB",
        "Family": f"{result['family']} {percent(result['family_confidence']):>4}",
        "Label": f"{result['label']} {percent(result['confidence']):>4}",
    }
