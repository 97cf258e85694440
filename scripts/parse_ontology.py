"""Rebuild the parsed copy of the ontology, after a change to its Turtle.

python scripts/parse_ontology.py
"""

import gzip
import json

from featwright.knowledge.ontology.index import PARSED, digest, shipped_sources
from featwright.knowledge.reasoning.rdf import Graph

if __name__ == "__main__":
    sources = shipped_sources()
    parsed = {"digest": digest(sources), "graph": Graph().extended(sources).to_json()}
    PARSED.write_bytes(gzip.compress(json.dumps(parsed).encode(), mtime=0))
