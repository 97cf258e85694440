"""What users pickled with a release loads today, and gives the values that it gave."""

import gzip
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from release.tables import visits
from sklearn.base import clone

from featwright import Plan
from featwright.formulas import calls

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.json"))
SEARCHES = ["default", "classes", "random", "fetch", "smart"]

pytestmark = [
    pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning"),
]


def load(release, name):
    sample = pickle.loads(gzip.decompress((release / f"{name}.pickle.gz").read_bytes()))  # noqa: S301
    return sample["kept"], sample["new"], sample["values"]


@pytest.mark.parametrize("name", [*SEARCHES, "plan"])
def test_it_gives_the_same_values(release, name):
    kept, new, values = load(release, name)
    pd.testing.assert_frame_equal(kept.transform(new), values, rtol=1e-12)


def test_a_pipeline_predicts_the_same(release):
    pipeline, new, values = load(release, "pipeline")
    np.testing.assert_allclose(pipeline.predict(new), values, rtol=1e-12)


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_still_reports_and_can_be_cloned(release, name):
    search, _, values = load(release, name)
    assert list(search.get_feature_names_out()) == list(values)
    assert all(feature in search.report().html for feature in search.features_["name"])
    assert clone(search).get_params() == search.get_params()


def test_a_search_still_explains_and_fits_again(release):
    search, _, _ = load(release, "default")
    assert search.importance(*visits())["generated"].iloc[0]
    assert search.fit(*visits()).validation_.kept


def test_a_plan_of_every_operator_still_serves_saves_and_exports(release, tmp_path):
    plan, new, values = load(release, "plan")
    assert len({call.operator for each in plan.features for call in calls(each.formula)}) >= 60
    assert plan.transform_row(new.iloc[1]) == pytest.approx(values.iloc[1].to_dict())
    plan.save(tmp_path / "plan.json")
    assert Plan.load(tmp_path / "plan.json") == plan
    assert all(each.name in plan.to_sql("t") + plan.to_python() for each in plan.features)


def test_a_plan_loads_where_nothing_was_imported_and_needs_no_model(release):
    script = (
        "import gzip, pickle, sys\n"
        "sample = pickle.load(gzip.open(sys.argv[1]))\n"
        "sample['kept'].transform(sample['new'])\n"
        "print(sorted({'numba', 'lightgbm', 'sklearn', 'rdflib', 'jax'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", script, release / "plan.pickle.gz"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "[]\n"
