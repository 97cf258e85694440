"""Save scikit-learn's copy of the Wisconsin breast cancer table (Wolberg, Street, Mangasarian)."""

import sys
from pathlib import Path

from sklearn.datasets import load_breast_cancer

path = Path(sys.argv[1])
path.parent.mkdir(parents=True, exist_ok=True)
tumours = load_breast_cancer(as_frame=True)
tumours.data.assign(diagnosis=tumours.target_names[tumours.target]).to_csv(path, index=False)
