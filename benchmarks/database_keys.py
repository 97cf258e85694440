"""How many of a database's foreign keys are found from its CSV files alone, and how many are wrong.

python benchmarks/database_keys.py FOLDER...

The true keys are those of a folder's schema.sql. For a folder with none, they are listed below,
model-labelled from its columns. A file named main_* is a prepared task, and is left out.
"""

import argparse
import re
import warnings
from pathlib import Path

from featwright import Database

_F1 = {"raceId": "races", "driverId": "drivers", "constructorId": "constructors"}
# For each folder, the table that a column of this name leads to, wherever else it stands.
LABELLED = {
    "f1": _F1 | {"circuitId": "circuits", "statusId": "status"},
    "forum": {"post": "posts"},
    "mutagenesis": {"atom_id": "atoms"},
    "oulad": {"assessment": "assessments"},
    "retail": {"invoice": "invoices"},
}
_STATEMENT = re.compile(r"(?:CREATE|ALTER) TABLE (?:ONLY )?\[?(\w+)([^;]*);")
_KEY = re.compile(r"FOREIGN KEY \(\[?(\w+)\]?\) REFERENCES \[?(\w+)")


def true_keys(folder: Path, database: Database) -> set[tuple[str, str, str]]:
    if (schema := folder / "schema.sql").exists():
        statements = _STATEMENT.findall(schema.read_text(encoding="utf-8-sig"))
        keys = {(table, *key) for table, body in statements for key in _KEY.findall(body)}
    else:
        keys = {
            (table, column, parent)
            for table in database.tables
            for column, parent in LABELLED[folder.name].items()
            if table != parent and column in database.catalog[table].columns
        }
    return {key for key in keys if {key[0], key[2]}.issubset(database.tables)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", type=Path, nargs="+")
    warnings.simplefilter("ignore")
    right = wanted = given = 0
    for folder in parser.parse_args().folders:
        files = (path for path in folder.glob("*.csv*") if not path.name.startswith("main_"))
        database = Database({path.name.partition(".")[0]: path for path in files})
        found = set(map(tuple, database.links[["table", "column", "parent"]].to_numpy()))
        true = true_keys(folder, database)
        print(f"{folder.name}: {len(found & true)} of {len(true)}", end="; ")
        print(f"missed {sorted(true - found)}; wrong {sorted(found - true)}")
        right, wanted, given = right + len(found & true), wanted + len(true), given + len(found)
    print(f"found {right / wanted:.0%} of {wanted}; wrong {1 - right / given:.0%} of {given}")


if __name__ == "__main__":
    main()
