"""What the columns mean, which features follow from that, and which formulas make no sense."""

from featwright.knowledge.interpreting import understand
from featwright.knowledge.records import Edge, Inferred, Meaning
from featwright.knowledge.understanding import Understanding

__all__ = ["Edge", "Inferred", "Meaning", "Understanding", "understand"]
