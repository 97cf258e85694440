"""SMART: exploit the knowledge graph, then let a DQN explore from the enriched table."""

from featwright.papers.smart.strategy import Smart

__all__ = ["Smart"]
