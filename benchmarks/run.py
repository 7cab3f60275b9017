"""Runs every benchmark, each in a process of its own. Keep the machine otherwise idle."""

import ast
import subprocess
import sys
from pathlib import Path

for name in (
    "likelihood",
    "links",
    "capture",
    "reading",
    "methods",
    "training",
    "inference",
    "lookup",
    "injector",
    "blind",
):
    script = Path(__file__).with_name(f"{name}.py")
    print(ast.get_docstring(ast.parse(script.read_text())), flush=True)
    subprocess.run([sys.executable, script], check=True)
