import re

import pytest

from helpers import ROOT, python, succeeded

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SNIPPETS = {
    f"{page.name}-{number}": code
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}


@pytest.mark.parametrize("name", SNIPPETS)
def test_python_snippets_run(tmp_path, name):
    succeeded(python("-c", SNIPPETS[name], cwd=tmp_path))


def test_links_lead_somewhere():
    links = [(page, target) for page in PAGES for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())]
    assert links
    assert [target for page, target in links if not (page.parent / target).exists()] == []
