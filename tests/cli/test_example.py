"""The tutorial's tables. `.ci/tutorial` follows the tutorial itself."""

from pathlib import Path

from featwright import read_table


def test_both_tables_are_written_to_a_new_folder(run):
    assert run("example", "new/folder").code == 0
    flights, weather = (read_table(f"new/folder/{name}.csv") for name in ("flights", "weather"))
    assert len(flights) == 10_912
    assert set(flights["origin"]) == set(weather["origin"]) == {"EWR", "JFK", "LGA"}


def test_a_file_of_the_users_is_never_replaced(run):
    Path("weather.csv").write_text("mine")
    for folder, cause in ((".", "weather.csv already"), ("weather.csv", "cannot be made")):
        result = run("example", folder)
        assert (result.code, cause in result.err) == (2, True)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"weather.csv": "mine"}
