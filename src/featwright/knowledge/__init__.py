"""What the columns mean, which features follow from that, and which formulas make no sense."""

from featwright.knowledge.understanding import Inferred, Meaning, Understanding, understand

__all__ = ["Inferred", "Meaning", "Understanding", "understand"]
