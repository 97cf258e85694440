"""Rebuild the parsed copy of the ontology, after a change to its Turtle.

python scripts/parse_ontology.py
"""

import gzip
import json

from featwright.knowledge.ontology.index import PARSED, parse_shipped_turtle

if __name__ == "__main__":
    text = json.dumps(parse_shipped_turtle().to_json())
    PARSED.write_bytes(gzip.compress(text.encode(), mtime=0))
