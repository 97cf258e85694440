"""The steps that text operators are written in."""

from collections.abc import Callable, Mapping
from itertools import zip_longest

from featwright.engines.sql.spelling import Speller
from featwright.formulas import SqlInput, sql_number

# Databases limit how deeply calls and sums may nest.
_CALLS_IN_A_STEP, _TERMS_IN_A_STEP = 16, 100


class Texts:
    """Carries out `TextSteps` in one dialect. `add` makes a step of SQL in that dialect."""

    def __init__(self, speller: Speller, add: Callable[[str], str]) -> None:
        self._speller, self._add = speller, add

    def step(self, duckdb_sql: str) -> SqlInput:
        return self._named(self._speller.translate(duckdb_sql))

    def translated(self, text: str, old: str, new: str) -> SqlInput:
        literal, result = self._speller.literal, self.step(text)
        # BigQuery refuses a character that is given twice.
        first = dict(reversed(list(zip_longest(old, new, fillvalue=""))))
        pairs = [(character, first[character]) for character in dict.fromkeys(old)]
        if self._speller.dialect.translates:
            old, new = "".join(dict(pairs)), "".join(dict(pairs).values())
            return self._named(f"TRANSLATE({result}, {literal(old)}, {literal(new)})")
        for start in range(0, len(pairs), _CALLS_IN_A_STEP):
            sql: str = result
            for before, after in pairs[start : start + _CALLS_IN_A_STEP]:
                sql = f"REPLACE({sql}, {literal(before)}, {literal(after)})"
            result = self._named(sql)
        return result

    def distinct_words(self, text: str) -> SqlInput:
        return self._named(self._speller.dialect.distinct_words.format(x=self.step(text)))

    def weight_of_terms(self, text: str, weights: Mapping[str, float]) -> SqlInput:
        # Translated once, since there are thousands.
        test = self._speller.condition(f"STRPOS({self.step(text)}, _fw_term) > 0")
        cases = [
            f"CASE WHEN {test.replace('_fw_term', self._speller.literal(term))} "
            f"THEN {sql_number(weight)} ELSE 0e0 END"
            for term, weight in weights.items()
        ]
        starts = range(0, len(cases), _TERMS_IN_A_STEP)
        parts = [self._add(" + ".join(cases[at : at + _TERMS_IN_A_STEP])) for at in starts]
        return self._named(" + ".join(parts) or "0e0")

    def _named(self, sql: str) -> SqlInput:
        return SqlInput(self._add(sql), True).among(self)
