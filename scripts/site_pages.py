"""MkDocs hooks that add the repository's top pages and the generated reference to the site.

The pages are written for a git host, so their links are relative to where they lie in the
repository. A warning from here fails the build.
"""

import inspect
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer
from mkdocs.structure.files import File, Files

import featwright
from featwright.cli import app

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
TOP_PAGES = {
    "index.md": ROOT / "README.md",
    "changelog.md": ROOT / "CHANGELOG.md",
    "contributing.md": ROOT / "CONTRIBUTING.md",
}
# The reference, in order, with the members that are public.
PUBLIC = {
    "FeatureSearch": "fit fit_transform transform get_feature_names_out importance report",
    "Validation": "",
    "ReadableClassifier": "fit predict predict_proba explain reasons scorecard scorecard_plan "
    "report",
    "ReadableRegressor": "fit predict",
    "Price": "",
    "Plan": "transform transform_row output_names to_sql to_dbt to_python apply check edit save "
    "load",
    "Formulas": "fit fit_transform transform get_feature_names_out",
    "evaluate": "",
    "Evaluation": "report",
    "Report": "save",
    "Past": "",
    "Related": "",
    "Database": "tables links times overwritten",
    "Question": "cutoffs training_rows rows_at",
    "read_table": "",
    "Operator": "",
    "Fetch": "",
    "RandomSearch": "",
    "Smart": "",
    "FeatwrightError": "",
    "FeatwrightWarning": "",
    "LeakWarning": "",
}
# Users are handed these, and never construct them.
RESULTS = {"Validation", "Price", "Plan", "Evaluation", "Report"}
_LINK = re.compile(r"\[([^\]]*)\]\((?!https?:)([^)#\s]+)(#[^)\s]*)?\)")

log = logging.getLogger("mkdocs.hooks.site_pages")


def on_files(files: Files, config: Any) -> Files:
    for name, path in TOP_PAGES.items():
        files.append(File.generated(config, name, content=path.read_text(encoding="utf-8")))
    return files


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    name = page.file.src_uri
    source = TOP_PAGES.get(name, DOCS / name)
    generated = {"reference.md": python_reference, "cli.md": command_reference}.get(name, list)
    return "\n".join([_LINK.sub(lambda link: _relinked(link, source), markdown), *generated()])


def _relinked(link: re.Match[str], source: Path) -> str:
    """Point a link at the site's own page. The site has no other file, so there only text stays."""
    text, anchor, target = link[1], link[3] or "", (source.parent / link[2]).resolve()
    if target.is_relative_to(DOCS):
        return f"[{text}]({target.relative_to(DOCS).as_posix()}{anchor})"
    for name, path in TOP_PAGES.items():
        if target == path:
            return f"[{text}]({name}{anchor})"
    if not target.exists():
        log.warning("%s links to %s, which is not in the repository.", source.name, link[2])
    return text


def python_reference() -> Iterator[str]:
    for name in sorted(set(featwright.__all__) - set(PUBLIC)):
        log.warning("The reference lacks %s.", name)
    for name, members in PUBLIC.items():
        public = getattr(featwright, name)
        for each in (public, *(getattr(public, member) for member in members.split())):
            if each is not public or name not in RESULTS:
                _check_parameters(each)
        yield f"## {name}\n\n::: {public.__module__}.{name}\n    options:"
        yield f"      members: {members.split()}\n      inherited_members: {members.split()}"
        yield f"      merge_init_into_class: {name not in RESULTS}\n"


def _check_parameters(public: Any) -> None:
    if not callable(public) or (isinstance(public, type) and issubclass(public, Exception)):
        return
    # A subclass may leave what it shares to the sibling that its docstring names.
    text = inspect.getdoc(public) or ""
    if public is featwright.ReadableRegressor:
        text += featwright.ReadableClassifier.__doc__ or ""
    for name in inspect.signature(public).parameters:
        if name not in ("self", "X", "y") and not re.search(rf"`{name}`|\s{name}:", text):
            log.warning("The docstring of %s lacks %s.", public.__qualname__, name)


def command_reference() -> Iterator[str]:
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        yield f"## {name}\n\n{command.help}\n"
        yield f"```text\nfeatwright {name} {' '.join(map(_usage, arguments))} [OPTIONS]\n```"
        panels: dict[str | None, list[Any]] = {None: []}
        for each in command.params:
            panels.setdefault(each.rich_help_panel, []).append(each)
        for panel, options in panels.items():
            yield f"\n| {panel or 'Argument or option'} | Meaning |\n|---|---|"
            yield from (f"| `{_usage(each)}` | {_meaning(each)} |" for each in options)
        yield ""


def _usage(parameter: Any) -> str:
    value = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        return value
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return names if parameter.is_flag else f"{names} {value}"


def _meaning(parameter: Any) -> str:
    default = parameter.default
    if parameter.required:
        return f"{parameter.help} Required."
    is_shown = default is not None and not isinstance(default, bool)
    return f"{parameter.help} Default: `{default}`." if is_shown else parameter.help
