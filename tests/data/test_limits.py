"""A small file that would take gigabytes is refused before it is in memory."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import duckdb
import openpyxl
import pandas as pd
import pytest

READER = """
import json, resource, sys
from pathlib import Path
import pyreadstat, python_calamine
from featwright import FeatwrightError, read_table

pages = int(Path("/proc/self/statm").read_text().split()[0])
resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + 2**30,) * 2)
errors = {}
for path in Path(sys.argv[1]).iterdir():
    try:
        read_table(path)
    except FeatwrightError as error:
        errors[path.name] = str(error)
print(json.dumps(errors))
"""
ODS = """<office:document-content><office:body><office:spreadsheet><table:table table:name="a">
<table:table-row table:number-rows-repeated="1000000">
<table:table-cell table:number-columns-repeated="{}" office:value-type="string"><text:p>{}</text:p>
</table:table-cell></table:table-row></table:table></office:spreadsheet></office:body>
</office:document-content>"""


def far_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"], book.active["XFD1048576"] = "a", 1, 2
    book.save(path)


def shared_text():
    rows = "".join(f'<row><c r="A{n}" t="s"><v>0</v></c></row>' for n in range(1, 100_000))
    return archive(
        {
            "xl/sharedStrings.xml": f"<sst><si><t>{'a' * 30_000}</t></si></sst>",
            "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
        }
    )


def ods(columns, text):
    return lambda: archive({"content.xml": ODS.format(columns, text)})


def archive(parts):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as book:
        for name, text in parts.items():
            book.writestr(name, text)
    return buffer.getvalue()


def parquet(query):
    return lambda path: duckdb.sql(query).write_parquet(str(path), compression="zstd")


def stata(table, **options):
    table.to_stata(buffer := io.BytesIO(), version=118, write_index=False, **options)
    return buffer.getvalue()


def false_count():
    return stata(pd.DataFrame({"a": [1.5]})).replace(b"<N>\1\0\0\0\0", b"<N>\1\0\0\0\1")


def header(width):
    return ",".join(f"c{n}" for n in range(width)) + "\n"


FILES = {
    "wide.csv": (lambda: header(200_000) + "1\n", "200,000 columns"),
    "sparse.csv": (lambda: header(15_000) + "1\n" * 100_000, "spans 100,001 rows"),
    "sparse.jsonl": (lambda: "".join(f'{{"c{n}": 1}}\n' for n in range(19_000)), "spans 19,000"),
    "long line.gz": (lambda: gzip.compress(b"a" * 2**20) * 2000, "longer than the limit"),
    "long cell.gz": (lambda: gzip.compress(b'a,b\n1,"' + b"x\n" * 2**21 + b'"'), "longer than"),
    "many lines.gz": (lambda: gzip.compress((b"a" * 1023 + b"\n") * 1024) * 300, "unpacks to"),
    "commas.gz": (lambda: gzip.compress(b"," * 3_000_000 + b"\n") * 20, "3,000,001 columns"),
    "false count.dta": (false_count, "cannot be read"),
    "shared text.dta": (
        lambda: stata(pd.DataFrame({"a": ["a" * 50_000] * 4000}), convert_strl=["a"]),
        "unpacks to",
    ),
    "wide.arff": (
        lambda: "@relation r\n" + "@attribute k real\n" * 15_000 + "@data\n" + "1\n" * 50_000,
        "the limit",
    ),
    "repeats.ods": (ods(9000, "a"), "spans 1,000,000 rows and 9,000"),
    "repeated text.ods": (ods(1, "a" * 30_000), "unpacks to"),
    "shared text.zip": (shared_text, "unpacks to"),
    "far cell.xlsx": (far_cell, "spans 1,048,576 rows and 16,384"),
    "long cell.parquet": (parquet("SELECT repeat('a', 5000000) AS a"), "longer than the limit"),
    "long list.parquet": (parquet("SELECT repeat([0], 5000000) AS a"), "unpacks to"),
    "repeats.parquet": (parquet("SELECT repeat('a', 30000) AS a FROM range(3000)"), "unpacks to"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_each_is_refused_within_a_gibibyte(tmp_path):
    for name, (make, _) in FILES.items():
        path = tmp_path / name
        if name.endswith((".xlsx", ".parquet")):
            make(path)
        else:
            path.write_bytes(content.encode() if isinstance(content := make(), str) else content)
        assert path.stat().st_size < 4 * 2**20
    done = subprocess.run([sys.executable, "-c", READER, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    errors = json.loads(done.stdout)
    for name, (_, cause) in FILES.items():
        assert cause in errors.get(name, ""), name
