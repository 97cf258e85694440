"""Runs the examples of the README and the tutorial, and compares what they print with the pages.

    python tests/manual.py             compare
    python tests/manual.py --rewrite   put the real output into the pages
    python tests/manual.py --run-only  only run, for libraries whose versions move the figures

In a `console` block, a line that starts with `$` is a command, and the lines under it are its
output. A `python` block's output is in a `text` block just after it. A page shows all of an output,
or none of it, or its first lines and then `...`. A rewrite keeps the number of those lines.
"""

import argparse
import contextlib
import difflib
import io
import re
import runpy
import shlex
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from featwright.cli import main as featwright

ROOT = Path(__file__).resolve().parents[1]
PAGES = (ROOT / "README.md", ROOT / "docs/tutorial.md")
MORE = "..."

_LINES = r"(?:(?!```).*\n)*"
_BLOCK = re.compile(
    rf"^```console\n(?P<session>{_LINES})|"
    rf"^```python\n(?P<code>{_LINES})```\n(?:\n```text\n(?P<shown>{_LINES}))?",
    re.MULTILINE,
)
_COMMAND = re.compile(r"^(\$ ((?:.*\\\n)*.*)\n)((?:(?!\$ ).*\n)*)", re.MULTILINE)


def with_real_output(texts, folder):
    """Run the pages' examples in one folder, and give the pages as they should be."""
    # The pages share their slowest commands.
    run = cache(_run)

    def command(match):
        typed, line, shown = match.groups()
        words = shlex.split(line.replace("\\\n", ""), comments=True)
        return typed + _like(shown, run(*words))

    def block(match):
        if match["session"]:
            return "```console\n" + _COMMAND.sub(command, match["session"])
        Path("example.py").write_text(match["code"], encoding="utf-8")
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            runpy.run_path("example.py")
        shown = match["shown"] or ""
        return match[0].removesuffix(shown) + _like(shown, printed.getvalue())

    with contextlib.chdir(folder):
        return [_BLOCK.sub(block, text) for text in texts]


def _run(program, *arguments):
    if program != "featwright":
        return subprocess.check_output([program, *arguments], text=True)
    # In this process, since to import the libraries again would take longer than most commands do.
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            featwright(arguments)
        except SystemExit as stopped:
            if stopped.code:
                raise RuntimeError(f"{shlex.join(arguments)} exited with {stopped.code}") from None
    return printed.getvalue()


def _like(shown, printed):
    """As much of what was printed as the page shows."""
    old, lines = shown.splitlines(), [line.rstrip() for line in printed.splitlines()]
    if old[-1:] == [MORE]:
        lines = [*lines[: len(old) - 1], MORE]
    return "".join(f"{line}\n" for line in lines) if old else ""


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--rewrite", action="store_true")
    parser.add_argument("--run-only", action="store_true")
    asked = parser.parse_args()
    texts = [page.read_text(encoding="utf-8") for page in PAGES]
    with tempfile.TemporaryDirectory() as folder:
        real = with_real_output(texts, folder)
    if asked.rewrite:
        for page, text in zip(PAGES, real, strict=True):
            page.write_text(text, encoding="utf-8")
    elif real != texts and not asked.run_only:
        old, new = ("".join(each).splitlines(keepends=True) for each in (texts, real))
        sys.exit("".join(difflib.unified_diff(old, new, "shown", "real")))


if __name__ == "__main__":
    main()
