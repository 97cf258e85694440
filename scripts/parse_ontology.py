"""Rebuild the parsed copy of the ontology, after a change to its Turtle.

python scripts/parse_ontology.py
"""

import gzip
import json

from featwright.knowledge.ontology.index import PARSED, digest, shipped_documents
from featwright.knowledge.reasoning.rdf import Graph

if __name__ == "__main__":
    documents = shipped_documents()
    parsed = {"digest": digest(documents), "graph": Graph().extended(documents).to_json()}
    PARSED.write_bytes(gzip.compress(json.dumps(parsed).encode(), mtime=0))
