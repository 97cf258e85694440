"""Naming a poker hand from its five cards, on a million hands dealt at random."""

import time

import numpy as np
import pandas as pd
import protocol

from featwright import FeatureSearch

HANDS = 1_000_000


def deal(hands: int) -> protocol.Table:
    cards = np.random.default_rng(0).random((hands, 52), dtype=np.float32).argsort(axis=1)[:, :5]
    suits, ranks = cards // 13 + 1, cards % 13 + 1
    ordered = np.sort(ranks, axis=1)
    equal_pairs = ((ranks[:, :, None] == ranks[:, None, :]).sum(axis=(1, 2)) - 5) // 2
    ace_high = (ordered == [1, 10, 11, 12, 13]).all(axis=1)
    straight = (equal_pairs == 0) & (np.ptp(ranks, axis=1) == 4) | ace_high
    flush = np.ptp(suits, axis=1) == 0
    by_pairs = np.array([0, 1, 2, 3, 6, 0, 7])[equal_pairs]
    hand = np.select([flush & ace_high, flush & straight, flush, straight], [9, 8, 5, 4], by_pairs)
    sides = {"S": suits, "C": ranks}
    X = pd.DataFrame({f"{k}{card + 1}": v[:, card] for card in range(5) for k, v in sides.items()})
    return protocol.Table("poker", X, pd.Series(hand), "classification", {})


def play(split: protocol.Split) -> None:
    model = protocol.rf10("classification")
    search = FeatureSearch(model, split="random", verbose=0)
    started = time.perf_counter()
    train = search.fit_transform(split.train, split.y_train)
    print(f"Searched in {time.perf_counter() - started:.0f} s: {search.plan_}")
    accuracy = model.fit(train, split.y_train).score(search.transform(split.test), split.y_test)
    print(f"Accuracy {accuracy:.4f} after {time.perf_counter() - started:.0f} s in all")


if __name__ == "__main__":
    play(deal(HANDS).split(0))
