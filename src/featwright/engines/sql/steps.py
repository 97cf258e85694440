"""Build a query from steps: helper columns, each a short expression of earlier ones.

Written as one expression, a formula would double in length with each check for a null.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import zip_longest

from featwright.engines.sql.translator import Translator
from featwright.formulas import SqlInput, sql_number

_STEP = re.compile(r"_fw\d+\w*")
# PostgreSQL cuts a name short at 63 characters.
_LONGEST_LABEL = 48
# Databases limit how deeply calls and sums may nest.
_CALLS_IN_A_STEP, _TERMS_IN_A_STEP = 16, 100


class Steps:
    """The steps of one query. It is also the `TextSteps` that text operators write their SQL in.

    Steps are arranged in levels. Level 0 reads the table `t`, and each later level reads those
    before it.
    """

    def __init__(self, translator: Translator) -> None:
        self.translator, self.dialect = translator, translator.dialect
        self._levels: dict[int, dict[str, str]] = defaultdict(dict)
        self._level_of: dict[str, int] = {}
        self._name_of: dict[str, str] = {}
        self._titles: dict[int, str] = {}

    @property
    def names(self) -> list[str]:
        return [name for level in self._levels.values() for name in level]

    def add(self, sql: str) -> str:
        """Add a step that is written in the query's dialect, and return its name."""
        if sql in self._level_of:
            return sql
        if sql not in self._name_of:
            self._name_of[sql] = self.labelled(sql, "")
        return self._name_of[sql]

    def labelled(self, sql: str, label: str) -> str:
        """Add a step even if another has its value, with what is plain of `label` in its name."""
        words = re.findall("[a-z0-9]+", label.lower()[:_LONGEST_LABEL])
        name = "_".join([f"_fw{len(self._level_of) + 1}", *words])
        # Text that only looks like a step's name makes this step later, which does no harm.
        after = [self._level_of.get(each, -1) + 1 for each in _STEP.findall(sql)]
        # One that reads the table is among the first, whatever the section.
        self._level_of[name] = max([*after, *self._titles]) if any(after) else 0
        self._levels[self._level_of[name]][name] = sql
        return name

    def section(self, title: str) -> None:
        """Put the steps that build on others from now on after all so far, under a comment."""
        self._titles[max(self._levels, default=-1) + 1] = title

    def subquery(self, result: str, source: str | None = None) -> str:
        """Select `result` after all the steps. With no source, `t` is the outer query's row."""
        return f"(\n  {self.select(result, source, self.dialect.row)}\n)"

    def select(self, result: str, source: str | None, row: str = "t.*") -> str:
        """The same without brackets. `row` is what the steps carry of the source's own columns."""
        carried, origin = ([row], f"\n    FROM {source}") if source else ([], "")
        tables = []
        for depth, level in sorted(self._levels.items()):
            added = [f"{sql} AS {name}" for name, sql in level.items()]
            select = f"SELECT{select_list(carried + added, indent=6)}{origin}{self.dialect.fence}"
            title = f"/* {self._titles[depth]} */\n    " if depth in self._titles else ""
            tables.append(f"_fw_level{depth} AS (\n    {title}{select}\n  )")
            carried, origin = ["*"], f"\n    FROM _fw_level{depth}"
        return f"WITH {', '.join(tables)}\n  SELECT {result} {origin.strip()}"

    def step(self, duckdb_sql: str) -> SqlInput:
        return self._text_step(self.translator.translate(duckdb_sql))

    def translated(self, text: str, old: str, new: str) -> SqlInput:
        literal, result = self.translator.literal, self.step(text)
        # BigQuery refuses a character that is given twice.
        replacements: dict[str, str] = {}
        for before, after in zip_longest(old, new, fillvalue=""):
            replacements.setdefault(before, after)
        if self.dialect.translates:
            old, new = "".join(replacements), "".join(replacements.values())
            return self._text_step(f"TRANSLATE({result}, {literal(old)}, {literal(new)})")
        pairs = list(replacements.items())
        for start in range(0, len(pairs), _CALLS_IN_A_STEP):
            sql: str = result
            for before, after in pairs[start : start + _CALLS_IN_A_STEP]:
                sql = f"REPLACE({sql}, {literal(before)}, {literal(after)})"
            result = self._text_step(sql)
        return result

    def distinct_words(self, text: str) -> SqlInput:
        return self._text_step(self.dialect.distinct_words.format(x=self.step(text)))

    def weight_of_terms(self, text: str, weights: Mapping[str, float]) -> SqlInput:
        if self.dialect.total_weight and weights:
            total = self.dialect.total_weight.format(
                x=self.step(text),
                terms=", ".join(map(self.translator.literal, weights)),
                weights=", ".join(map(sql_number, weights.values())),
            )
            return self._text_step(total)
        # The test is translated once, since there are thousands of terms.
        test = self.translator.condition(f"STRPOS({self.step(text)}, _fw_term) > 0")
        cases = [
            f"CASE WHEN {test.replace('_fw_term', self.translator.literal(term))} "
            f"THEN {sql_number(weight)} ELSE 0e0 END"
            for term, weight in weights.items()
        ]
        starts = range(0, len(cases), _TERMS_IN_A_STEP)
        parts = [self.add(" + ".join(cases[at : at + _TERMS_IN_A_STEP])) for at in starts]
        return self._text_step(" + ".join(parts) or "0e0")

    def _text_step(self, sql: str) -> SqlInput:
        return SqlInput(self.add(sql), is_text=True).with_steps(self)


def select_list(items: list[str], indent: int) -> str:
    """Put each item on a new line. Its later lines may be within quotes, and so stay unindented."""
    return ",".join(f"\n{' ' * indent}{item}" for item in items)
