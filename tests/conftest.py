import os

# Tests run side by side, and each library's own thread pool would fight over the cores.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

# Real databases, for the tests of plans and of windows.
pytest_plugins = ["databases"]
