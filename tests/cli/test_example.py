"""The manual's tables. `tests/test_manual.py` runs its examples on them."""

from pathlib import Path

from featwright import Database, read_table


def test_the_tables_are_written_to_a_new_folder(run):
    assert run("example", "new/folder").code == 0
    flights, weather = (read_table(f"new/folder/{name}.csv") for name in ("flights", "weather"))
    assert len(flights) == 10_912
    assert set(flights["origin"]) == set(weather["origin"]) == {"EWR", "JFK", "LGA"}
    assert Database("new/folder/fleet.duckdb").times == {"departures": "departed_at"}


def test_the_later_flights_all_follow_the_searched_ones(run):
    run("example")
    first, later = (read_table(f"{name}.csv") for name in ("chicago", "chicago_later"))
    assert list(first) == list(later)
    assert first["scheduled_departure"].max() < later["scheduled_departure"].min()


def test_a_file_of_the_users_is_never_replaced(run):
    Path("weather.csv").write_text("mine")
    for folder, cause in ((".", "weather.csv already"), ("weather.csv", "cannot be made")):
        result = run("example", folder)
        assert (result.code, cause in result.err) == (2, True)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"weather.csv": "mine"}
