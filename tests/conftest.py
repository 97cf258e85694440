import os

# Tests run side by side, and each library's own thread pool would fight over the cores.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
# LightGBM's estimators start a thread for each core regardless, which would spin while they wait.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

# Real databases, for the tests of plans and of windows.
pytest_plugins = ["databases", "shop_database"]
