"""The knowledge graph: map columns to concepts, propose features, and judge formulas.

`understanding` is the way in. It loads the `ontology`, gives each column a concept (`mapping`),
proposes `features`, and sets up the `rules`. `reasoning` reads OWL and draws its conclusions.
"""

from featwright.knowledge.understanding import Inferred, Meaning, Understanding, understand

__all__ = ["Inferred", "Meaning", "Understanding", "understand"]
