"""FETCH (Li et al., ICLR 2023): its environment, its strategies and its pre-training."""

from featwright.papers.fetch.strategy import Fetch, RandomSearch

__all__ = ["Fetch", "RandomSearch"]
