"""Give damaged input to the formula parser, the plan loader or the file reader.

    python tests/fuzz.py formulas|plans|files [--seconds 600] [--seed 0] [--keep FOLDER]

Anything but a FeatwrightError is a fault, and so is a case that takes over ten seconds. Each kind
of fault is printed once, and its input is kept. Run it under a cap on memory (ulimit -v).
"""

import argparse
import copy
import gzip
import io
import json
import random
import re
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from featwright import FeatwrightError, Plan, read_table
from featwright.data import Schema
from featwright.data.places import with_places
from featwright.formulas import OPERATORS, describe, kind_of, parse, suggest_name, windows_in
from featwright.formulas.window import OPTIONS, STATISTICS
from featwright.kinds import Kind

HERE = Path(__file__).parent
SLOW_SECONDS = 10
TOKENS = [
    *(f"{name}(" for name in (*OPERATORS, *STATISTICS)),
    *(f", {option}=" for option in OPTIONS),
    *("**", "==", "!=", "<=", " not ", " and ", " or ", "``"),
    *"()),,+-*/^>.=`'\"\\×−²٣\0\ud800",
    *("a", "b", "day", "shop", "`a b`", "orders.amount", "past", "0", "-1", "2.5", "1e308"),
    *("1e999", "1e-999", '"7D"', '"1e400D"', '"-1M"', '"0D"', '""', '"\\ud800"', '"Asia/Tokyo"'),
]
WINDOW_OPTIONS = [
    *("by=(a, b)", "via=a", "per=`a b`", 'where=a > -1 and `u v`.b == "and"', "last=3"),
    *('within="1M"', 'before="7D"', "ago=2", 'half_life="1.5h"'),
]
VALUES = [
    *(None, True, 0, -1, 2, 0.5, 1e308, -1e308, 10**400, float("nan"), "", "a", "\0", "\ud800"),
    *([], {}, [[]], [None], [1, 2], ["a", "a"], {"value": None}, "past", "date", "category"),
    *("text", "empty", "duration", "first of pair", "unix ns", "float32", "list", "count(a)"),
]
CELLS = [
    *('"', "'", ",", ";", "\t", "|", "\n", "\r", "\\", " ", "\0", "\ufeff", "\x85", "sep=", "#"),
    *("1e999", "9" * 400, "²", "٣", "-", "NA", "Total", "9999-12-31 24:00-23:59", "0001-01-01"),
    *("13/13/2024", "99:59:59", "P9W", "<", "(91, 181)", "inf-inf", "1e-5k", "{", "[", "null"),
    *("12:00 Etc/A", "+99:99", '"\\ud800"', "@attribute", "@data", "1,5", "1.250", "€", "1 days"),
]
TABLE = pd.DataFrame(
    {
        "shop": ["Zürich", "a, b", None, "NA"] * 6,
        "day": pd.date_range("2024-01-10", periods=24, freq="37h"),
        "a": np.arange(24) / 8,
        "b": np.arange(24) * 1000,
        "stay": ["1:02:03", "2 days 01:00:00", "1h 5m"] * 8,
        "band": ["<2", "2-10", "10+"] * 8,
        "coords": ["(40.712, -74.013)", "POINT (2.351 48.856)"] * 12,
        "created_at": ["2024-03-05 14:00 EST", "2024-07-05T14:00:00+02:00"] * 12,
    }
)


def spliced(parts, extras, draw):
    """With a few parts replaced, removed, repeated or put in."""
    parts = list(parts)
    for _ in range(draw.choice([1, 1, 2, 3, 8])):
        start = draw.randrange(len(parts) + 1)
        end = start + draw.choice([0, 0, 1, 1, 2, 10])
        repeated = parts[start:end] * draw.choice([2, 2, 70])
        parts[start:end] = draw.choice([[], [draw.choice(extras)], [draw.choice(extras)], repeated])
    return parts


@cache
def saved_plans():
    return [json.loads(path.read_text("utf-8")) for path in sorted(HERE.glob("*/format_*.json"))]


def some_window(draw):
    source = draw.choice(["t", "t.a", "t.a * (`u v`.b - 1)", "-t.a / t.`and`"])
    options = draw.sample(WINDOW_OPTIONS, draw.randint(0, 3))
    return f"{draw.choice(list(STATISTICS))}({', '.join([source, *options])})"


def some_formula(draw):
    known = [feature["formula"] for plan in saved_plans() for feature in plan["features"]]
    name, inputs = draw.choice(list(OPERATORS)), draw.choices(TOKENS[-19:], k=draw.randint(1, 4))
    start = draw.choice([draw.choice(known), f"{name}({', '.join(inputs)})", some_window(draw)])
    text = "".join(spliced(re.findall(r"\w+\(?|.", start), TOKENS, draw))
    return draw.choice([start, text, text, text]).encode(errors="surrogatepass")


def try_formula(content, _):
    formula = parse(content.decode(errors="surrogatepass"))
    assert parse(str(formula)) == formula
    kinds = {"a": Kind.NUMBER, "b": Kind.BOOLEAN, "day": Kind.DATE, "shop": Kind.CATEGORY}
    kind_of(formula, kinds | {window.name: Kind.NUMBER for window in windows_in([formula])})
    describe(formula)
    suggest_name(formula)


def places_in(value):
    keys = value if isinstance(value, dict) else range(len(value) if type(value) is list else 0)
    for key in list(keys)[:12] if type(value) is list else keys:
        yield value, key
        yield from places_in(value[key])


def some_plan(draw):
    data = copy.deepcopy(draw.choice(saved_plans()))
    for _ in range(draw.choice([1, 1, 2, 3])):
        places = list(places_in(data))
        (holder, key), (other, other_key) = draw.choice(places), draw.choice(places)
        if key == "formula" and draw.random() < 0.8:
            holder[key] = some_formula(draw).decode(errors="surrogatepass")
        elif key == "reading":
            setting = draw.choice(["notation", "width", "units", "missing", "decimal", "numbered"])
            holder[key] = {setting: draw.choice(VALUES)}
        elif draw.random() < 0.15:
            del holder[key]
        else:
            holder[key] = copy.deepcopy(draw.choice([draw.choice(VALUES), other[other_key]]))
    return json.dumps(data).encode()


def try_plan(content, path):
    """A plan that loads must also work."""
    path.write_bytes(content)
    plan = Plan.load(path)

    def rows(specs, keys=()):
        cells = {key: [1, 2] for key in keys}
        cells |= {spec.cells_from: ["1", "2024-01-02"] for spec in specs}
        return pd.DataFrame({name: cells[name] for name in cells if "\ud800" not in name})

    links = plan.links.tables if plan.links else ()
    tables = {link.name: rows(link.columns, plan.links.columns_of(link)) for link in links}
    table = rows(plan.schema)
    uses = [
        lambda: plan.transform(table, tables=tables),
        lambda: plan.transform(table, "table", tables=tables),
        lambda: plan.transform_row(table.iloc[1].to_dict(), tables=tables),
        lambda: plan.to_sql("rows"),
        lambda: plan.save(path),
    ]
    for use in uses:
        with suppress(FeatwrightError):
            use()


@cache
def saved_files():
    def written(write, **options):
        write(buffer := io.BytesIO(), **options)
        return buffer.getvalue()

    texts = [
        TABLE.to_csv(index=False),
        "Sales\n\n" + TABLE.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y") + "Total;;;9\n",
        TABLE[["a", "b"]].to_string(index=False),
        TABLE.to_json(orient="records", lines=True, date_format="iso"),
        "@relation r\n@attribute k {a,b}\n@attribute x real\n@attribute d date yyyy-MM-dd\n"
        "@data\na,0.5,2024-01-02\nb,?,2024-01-03\n",
    ]
    zoned = TABLE.assign(day=TABLE["day"].dt.tz_localize("Asia/Tokyo"), stay=TABLE["day"].diff())
    return texts, [
        written(zoned.to_parquet, compression=None),
        written(TABLE.to_excel, engine="openpyxl"),
        written(TABLE.astype({"band": "category"}).to_stata, version=118),
        written(TABLE[["a", "day"]].to_stata),
        (HERE / "data" / "members.xls").read_bytes(),
        (HERE / "data" / "shops.sas7bdat").read_bytes(),
        (HERE / "knowledge" / "mapping" / "people.xpt").read_bytes(),
        gzip.compress(texts[0].encode(), mtime=0),
    ]


def damaged_text(text, draw):
    return "".join(spliced(re.findall(r"(?s)\w+|.", text), CELLS, draw))


def some_file(draw):
    texts, binaries = saved_files()
    if draw.random() < 0.6:
        encoding = draw.choice(["utf-8", "utf-8", "utf-16", "cp1252"])
        return damaged_text(draw.choice(texts), draw).encode(encoding, "replace")
    content = bytearray(draw.choice(binaries))
    if content.startswith(b"PK") and draw.random() < 0.8:
        with zipfile.ZipFile(io.BytesIO(content)) as old:
            parts = {name: old.read(name).decode() for name in old.namelist()}
        name = draw.choice([name for name in parts if name.startswith("xl/") and "eme" not in name])
        parts[name] = damaged_text(parts[name], draw)
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as new:
            for name, text in parts.items():
                new.writestr(name, text)
        return buffer.getvalue()
    for _ in range(draw.choice([1, 2, 8])):
        content[draw.randrange(len(content))] = draw.choice([0, 1, 127, 255, draw.randrange(256)])
    return bytes(content[: draw.choice([None] * 9 + [draw.randrange(len(content))])])


def try_file(content, path):
    path.write_bytes(content)
    table = read_table(path)
    with_places(Schema.infer(table), table, ()).values(table)


TARGETS = {
    "formulas": (some_formula, try_formula),
    "plans": (some_plan, try_plan),
    "files": (some_file, try_file),
}


@contextmanager
def only_our_errors():
    with warnings.catch_warnings(action="ignore"), suppress(FeatwrightError):
        yield


def fault_of(target, content, path):
    """Where and how this input fails, or None."""
    start = time.process_time()
    try:
        with only_our_errors():
            TARGETS[target][1](content, path)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        frames = traceback.extract_tb(error.__traceback__)
        last = [frames[0], *(each for each in frames if "featwright" in each.filename)][-1]
        return f"{type(error).__name__} at {Path(last.filename).name}:{last.lineno}"
    return "slow" if time.process_time() - start > SLOW_SECONDS else None


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path)
    given = parser.parse_args()
    folder = given.keep or Path(tempfile.mkdtemp(prefix="fuzz-"))
    draw, end, faults, cases = random.Random(given.seed), time.monotonic() + given.seconds, {}, 0
    while time.monotonic() < end:
        content, cases = TARGETS[given.target][0](draw), cases + 1
        fault = fault_of(given.target, content, folder / f"{given.target}-latest")
        if fault and fault not in faults:
            faults[fault] = folder / f"{given.target}-{given.seed}-{cases}"
            faults[fault].write_bytes(content)
            print(f"{fault}: {faults[fault]}", flush=True)
    print(f"{cases:,} cases in {time.process_time():.0f} s of processor time, {len(faults)} faults")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
