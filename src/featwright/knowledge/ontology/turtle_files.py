"""Turtle files: the user's, and ours with the parsed copy that spares every fit the parsing."""

import gzip
import hashlib
import json
from functools import cache
from pathlib import Path

from featwright.errors import InputError
from featwright.knowledge.reasoning.graph import Graph, Source

FOLDER = Path(__file__).with_name("turtle")
PARSED = FOLDER / "parsed.json.gz"
MAX_BYTES = 20_000_000


def read_source(path: Path) -> Source:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is too large: an ontology may have {MAX_BYTES:,} bytes.")
        return Source(str(path), path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"Cannot read the ontology {path}: {error.strerror}. It must be a local Turtle file."
        ) from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8, as Turtle must be. Save it as UTF-8.") from error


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
