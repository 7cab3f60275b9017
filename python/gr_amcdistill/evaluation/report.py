"""One self-contained HTML page of charts, and the JSON behind it."""

import json
import os
from pathlib import Path
from typing import Any

import jinja2

from gr_amcdistill import __version__
from gr_amcdistill.errors import AmcError
from gr_amcdistill.evaluation import charts
from gr_amcdistill.files import check_writable, replacing

SWEEP_DB = (10, 15, 20, 25, 30, 40)


class Report:
    """Making one checks that its two files can be written."""

    def __init__(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise AmcError(f"a report's name must end in .html, and {path} does not.")
        self.page = check_writable(Path(path), overwrite)
        self.figures = check_writable(self.page.with_suffix(".json"), overwrite)

    def write(self, results: Any, template: str = "report.html", **helpers: Any) -> None:
        """By default, `results` are evaluations of the same frames, and each has a sweep."""
        templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
        )
        templates.filters["percent"] = lambda share: "-" if share is None else f"{share:.1%}"
        page = templates.get_template(template).render(
            {"charts": charts} | helpers, results=results, version=__version__
        )
        for path, text in ((self.figures, json.dumps(results, indent=1)), (self.page, page)):
            with replacing(path) as file:
                file.write(text.encode(errors="replace"))
