"""Ontology files: the user's, and ours with the parsed copy that spares every fit the parsing."""

import codecs
import gzip
import hashlib
import json
import re
from functools import cache
from pathlib import Path

from featwright.errors import InputError
from featwright.knowledge.reasoning.graph import Graph
from featwright.knowledge.reasoning.parsing import MAX_BYTES, Source

FOLDER = Path(__file__).with_name("turtle")
PARSED = FOLDER / "parsed.json.gz"
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")


def read_source(path: Path) -> Source:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"Cannot read the ontology {path}: {error.strerror}. It must be a local file."
        ) from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is too large: an ontology may have {MAX_BYTES:,} bytes.")
    try:
        text = content.decode(_encoding(content))
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{path} is not UTF-8. Save it as UTF-8.") from error
    return Source(str(path), re.sub(r"\r\n?", "\n", text))


def _encoding(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    declared = _DECLARED.match(content)
    return declared[1].decode() if declared else "utf-8-sig"


def shipped_sources() -> list[Source]:
    return [
        Source(f"featwright/{p.name}", read_source(p).text) for p in sorted(FOLDER.glob("*.ttl"))
    ]


def digest(sources: list[Source]) -> str:
    return hashlib.sha256(json.dumps(sources).encode()).hexdigest()


@cache
def shipped_graph() -> Graph:
    """The Turtle is the truth: a copy parsed from any other text is passed over."""
    sources = shipped_sources()
    parsed = json.loads(gzip.decompress(PARSED.read_bytes()))
    if parsed["digest"] == digest(sources):
        return Graph.from_json(parsed["graph"])
    return Graph().extended(sources)
