"""Record what a release promises. Run it once, with that release's source on the path:

PYTHONPATH=RELEASE/src:tests python -m release.record tests/release/COMMIT
"""

import gzip
import json
import pickle
import sys
import tempfile
from pathlib import Path

from featwright.tables import Schema
from release.surface import surface
from release.tables import FORMULAS, visits
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from featwright import FeatureSearch, Fetch, RandomSearch, Smart
from featwright.formulas import Target, describe, parse
from featwright.knowledge import understand
from featwright.plan import Feature, fit_plan


def plan_of_every_operator(X, y):
    schema = Schema.infer(X)
    columns = schema.values(X)
    known = [each.formula for each in understand(schema, columns).inferred]
    features = [
        Feature(f"f{number}", formula, describe(formula), None, 0.5, "user")
        for number, formula in enumerate([*map(parse, FORMULAS), *known])
    ]
    target = Target((y > y.median()).to_numpy(float), None, ("0", "1"))
    return fit_plan(schema, columns, target, features)


def fitted(X, y):
    def search(*model, **settings):
        return FeatureSearch(*model, effort="quick", validate=False, **settings)

    return {
        "default": FeatureSearch().fit(X, y),
        "classes": search("forest", output="table").fit(X, y > y.median()),
        "pipeline": make_pipeline(search("linear"), Ridge()).fit(X, y),
        "random": search("tree", strategy=RandomSearch(epochs=1, workers=4)).fit(X, y),
        "fetch": search("tree", strategy=Fetch(epochs=1, workers=4)).fit(X, y),
        "smart": search("linear", strategy=Smart(episodes=1)).fit(X, y),
        "plan": plan_of_every_operator(X, y),
    }


def main(folder):
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        described = json.dumps(surface(Path(scratch)), separators=(",", ":"))
    (folder / "surface.json").write_text(described + "\n")
    new, _ = visits(40, seed=1)
    for name, kept in fitted(*visits()).items():
        values = kept.predict(new) if name == "pipeline" else kept.transform(new)
        content = pickle.dumps({"kept": kept, "new": new, "values": values})
        (folder / f"{name}.pickle.gz").write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
