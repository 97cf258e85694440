"""Save scikit-learn's copy of the Wine table (Forina and others; UCI repository, CC BY 4.0)."""

import sys
from pathlib import Path

from sklearn.datasets import load_wine

path = Path(sys.argv[1])
path.parent.mkdir(parents=True, exist_ok=True)
wines = load_wine(as_frame=True)
wines.data.assign(cultivar=wines.target.map(dict(enumerate("ABC")))).to_csv(path, index=False)
