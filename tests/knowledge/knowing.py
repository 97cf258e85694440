"""What the tests of the knowledge graph share."""

import numpy as np
import pandas as pd

from featwright.data import Schema
from featwright.formulas import evaluate, fit_states
from featwright.knowledge import understand

ROWS = 60
PREFIXES = """\
@prefix : <urn:featwright:> .
@prefix our: <https://example.org/ours#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix swrl: <http://www.w3.org/2003/11/swrl#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""


def table(columns):
    """A pair gives uniform numbers between the two, and a list is repeated down the rows."""
    if isinstance(columns, pd.DataFrame):
        return columns
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            name: rng.uniform(*cells, ROWS)
            if isinstance(cells, tuple)
            else [cells[row % len(cells)] for row in range(ROWS)]
            for name, cells in columns.items()
        }
    )


def dates(start, step="1D"):
    return list(pd.date_range(start, periods=ROWS, freq=step))


def ontology(folder, text):
    path = folder / "ours.ttl"
    path.write_text(PREFIXES + text, encoding="utf-8")
    return [path]


class Known:
    """A table with its understanding."""

    def __init__(self, columns, **settings):
        self.frame = table(columns)
        self.schema = Schema.infer(self.frame)
        self.columns = self.schema.values(self.frame)
        self.it = understand(self.schema, self.columns, **settings)
        self.features = {feature.name: feature for feature in reversed(self.it.inferred)}

    @property
    def formulas(self):
        return {str(feature.formula): feature for feature in self.it.inferred}

    def text(self, name):
        return str(self.features[name].formula)

    def values(self, name, new_columns=None):
        formula = self.features[name].formula
        return evaluate(formula, new_columns or self.columns, fit_states([formula], self.columns))
