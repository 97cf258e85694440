"""The commands read a file for a plan as `fit` read its own."""

import pandas as pd
import pytest

from featwright import Formulas, Plan, cli

TABLE = pd.DataFrame({"shop": list("ab") * 20, "w": [f"{n} kg" for n in range(40)], "y": range(40)})


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    formulas = {"usual": "target_mean(shop)", "twice": "2 * w"}
    Formulas(formulas).fit(TABLE[["shop", "w"]], TABLE["y"]).plan_.save("plan.json")

    def run(text, *arguments):
        (tmp_path / "rows.csv").write_text(text)
        with pytest.raises(SystemExit) as stop:
            cli.main(list(arguments))
        assert not stop.value.code

    return run


def test_refit_learns_nothing_from_a_total(run):
    text = TABLE.to_csv(index=False) + ",,\nTotal,780 kg,780\n"
    run(text, "refit", "plan.json", "rows.csv", "-o", "new.json")
    assert Plan.load("new.json").transform_row({"shop": "c", "w": 1}, "new")["usual"] == 19.5


def test_apply_keeps_the_units_of_a_column_that_has_another(run):
    run("shop,w\na,3 kg\nb,10 lb\n", "apply", "plan.json", "rows.csv", "-o", "out.csv")
    written = pd.read_csv("out.csv")
    assert written["w"].tolist() == ["3 kg", "10 lb"]
    assert written["twice"].tolist() == [6, 9.0718474]


def test_a_given_kind_keeps_categories_apart_that_are_the_same_number(run, capsys):
    run("version,y\n1.10,1\n1.1,2\n", "inspect", "rows.csv", "--kind", "version=category")
    assert "1.10" in capsys.readouterr().out
