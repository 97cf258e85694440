"""Write the ontology's units as the table by which cells are converted. Run it after editing one.

Reading a cell lies below the knowledge graph, and is copied into exported Python, so it cannot
ask the graph itself.
"""

from pathlib import Path

from featwright.data.cells import unit_table
from featwright.knowledge.ontology.index import load

_HEAD = '''"""The ontology's units, as `scripts/tabulate_units.py` writes them from units.ttl."""

# Each line has a dimension, the scale and the offset to its base unit, and then the spellings.
UNIT_TABLE = """
'''


def source() -> str:
    units = load().units
    lines: dict[str, dict[str, None]] = {}
    for spelling in [*units.spellings(), *sorted(units.loose)]:
        measure = units.parse(spelling)
        if measure is None or not measure.unit:
            continue
        powers = (f"{name}{power:g}" if power != 1 else name for name, power in measure.dimension)
        # No currency converts to another, so each is a dimension of its own.
        dimension = "*".join(powers) or "pure" if measure.scale else f"money:{measure.text}"
        unit = f"{dimension} {measure.scale or 1:.15g} {measure.offset:.15g}"
        lines.setdefault(unit, {})[spelling.replace("^", "")] = None
    return _HEAD + "".join(f"{unit} {' '.join(names)}\n" for unit, names in lines.items()) + '"""\n'


if __name__ == "__main__":
    Path(unit_table.__file__).write_text(source(), encoding="utf-8")
