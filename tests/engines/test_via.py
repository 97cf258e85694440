"""`via=` reads the rows of other keys, wherever those are kept."""

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import pytest
from plan.support import run_exported

from featwright import Database, FeatwrightError, Formulas, Plan, Related
from featwright.data.sources import parquet
from featwright.engines import chunked

TEXT = "sum_of(results.points, via=team)"
LONG = [2**60, 2**60 + 1, 2**60 + 2]
EMAILS = ["red@example.com", "blue@example.com", "green@example.com"]


def races(teams):
    """Ann moves from the first team to the second. Cy's latest rows disagree, and Di's is blank."""
    rows = [
        ("ann", 1, 0, 1),
        ("bob", 1, 1, 2),
        ("ann", 2, 1, 4),
        ("cy", 2, 0, 8),
        ("cy", 2, 2, 16),
        ("di", 2, 2, 32),
        ("di", 3, None, 64),
        ("bob", 9, 0, 128),
    ]
    driver, day, team, points = zip(*rows, strict=True)
    return pd.DataFrame(
        {
            "driver": driver,
            "at": pd.Timestamp("2024-01-01 12:00") + pd.to_timedelta(day, "D"),
            "team": pd.array([None if each is None else teams[each] for each in team]),
            "points": points,
        }
    )


def many_races():
    """Enough days for a fit to measure how often the table is filled, and by how many keys."""
    return pd.concat(
        [races(EMAILS).assign(at=lambda t, n=n: t["at"] - pd.Timedelta(days=n)) for n in range(9)]
    )


ASKED = pd.DataFrame(
    {
        "driver": ["ann", "ann", "bob", "cy", "di", "ed"],
        "at": pd.to_datetime(["2024-01-03", *["2024-01-06"] * 5]),
    }
)
EXPECTED = [1, 6, 6, 0, 48, 0]


def fitted(results, text=TEXT):
    related = [Related("results", results, on="driver", time="at")]
    return Formulas({"f": text}, time="at", related=related, output="new").fit(ASKED).plan_


def kept_in(place, results, tmp_path, monkeypatch):
    given = results
    if place == "disk":
        monkeypatch.setattr(parquet, "LARGE_FILE", 2)
        monkeypatch.setattr(chunked, "_PARTITION_ROWS", 3)
        results.to_parquet(given := tmp_path / "results.parquet")
    elif place == "dask":
        given = dd.from_pandas(results, 3)
    elif place == "database":
        with duckdb.connect(tmp_path / "races.duckdb") as connection:
            connection.from_df(results).create("results")
        given = Database(tmp_path / "races.duckdb").catalog["results"]
    return given


@pytest.mark.parametrize("teams", [LONG, EMAILS])
@pytest.mark.parametrize("place", ["memory", "disk", "dask", "database", "sql"])
def test_one_key_gets_the_rows_of_its_whole_team(teams, place, tmp_path, monkeypatch, on_duckdb):
    results = races(teams)
    given = kept_in(place, results, tmp_path, monkeypatch)
    plan = fitted(results)
    if place == "sql":
        on_duckdb("SELECT 1", results, "results")
        found = on_duckdb(plan.to_sql("rows"), ASKED).sort_values(["driver", "at"])
    else:
        found = plan.transform(ASKED, tables={"results": given})
        assert plan.transform_row(ASKED.iloc[1], tables={"results": given}) == {"f": 6}
    assert found["f"].tolist() == EXPECTED


@pytest.mark.parametrize("place", ["memory", "disk", "dask", "database"])
def test_the_rows_of_one_key_alone_are_refused(place, tmp_path, monkeypatch):
    results = many_races()
    plan, own = fitted(results), results[results["driver"] == "ann"]
    own = kept_in(place, own, tmp_path, monkeypatch)
    with pytest.raises(FeatwrightError, match=r"rows of only one driver.*Give the whole table"):
        plan.transform_row(ASKED.iloc[1], tables={"results": own})
    with pytest.raises(FeatwrightError, match="is stale"):
        plan.transform(ASKED.assign(at=pd.Timestamp("2025")), tables={"results": results})


@pytest.mark.parametrize("route", ["python", "duckdb", "sqlite", "postgres", "spark"])
@pytest.mark.parametrize("allow_stale", [False, True])
def test_an_export_refuses_the_rows_of_one_key_too(route, allow_stale, request):
    results = many_races()
    plan, own = fitted(results), results[results["driver"] == "ann"]

    def values(table):
        if route == "python":
            features = run_exported(plan)["features"]
            return features(ASKED, {"results": table}, allow_stale=allow_stale)["f"].tolist()
        run = request.getfixturevalue(f"on_{route}")
        run("SELECT 1", table, "results")
        found = run(plan.to_sql("asked", route, allow_stale=allow_stale), ASKED, "asked")
        return found.sort_values(["driver", "at"])["f"].tolist()

    assert values(results) == plan.transform(ASKED, tables={"results": results})["f"].tolist()
    for partial in (own, pd.concat([own, own[:1].assign(driver=None)])):
        with pytest.raises(Exception, match=r"rows of only one driver.*Give the whole table"):
            values(partial)


@pytest.mark.parametrize("place", ["disk", "dask", "database"])
def test_a_table_that_only_starts_with_one_key_is_taken(place, tmp_path, monkeypatch):
    results = races(EMAILS)
    early = results[:1].loc[[0] * 10_001].assign(points=0)
    early["at"] -= pd.to_timedelta(np.arange(len(early)), "h")
    results = pd.concat([early, results], ignore_index=True)
    plan, given = fitted(results), kept_in(place, results, tmp_path, monkeypatch)
    monkeypatch.setattr(chunked, "_PARTITION_ROWS", 10**6)
    monkeypatch.setattr(parquet, "LARGE_FILE", 5000)
    assert plan.transform(ASKED, tables={"results": given})["f"].tolist() == EXPECTED


@pytest.mark.parametrize("text", [TEXT, "mean_of(results.points * 2, per=team)"])
def test_a_plan_names_no_team_and_is_saved_and_refitted(text, tmp_path):
    results = races(EMAILS)
    plan = fitted(results, text)
    plan.save(tmp_path / "plan.json")
    for exported in ((tmp_path / "plan.json").read_text(), plan.to_sql("t"), plan.to_python()):
        assert not any(email in exported for email in EMAILS)
    doubled = {"results": results.assign(points=2 * results["points"])}
    again = Formulas(Plan.load(tmp_path / "plan.json")).fit_transform(ASKED, tables=doubled)
    np.testing.assert_array_equal(
        again["f"], 2 * plan.transform(ASKED, tables={"results": results})["f"]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("count_of(results, via=at)", "needs an id or a category, and 'at' is a date"),
        ("count_of(results, via=teem)", "no column 'teem'. Did you mean 'team'"),
    ],
)
def test_what_cannot_be_followed_is_refused(text, message):
    with pytest.raises(FeatwrightError, match=message):
        fitted(races(EMAILS), text)
