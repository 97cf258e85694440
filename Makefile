PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint

demo: $(VENV)/.has-core
	rm -rf build/demo
	$(BIN)/featwright example build/demo
	cd build/demo && $(abspath $(BIN))/featwright fit flights.csv --target departure_delay \
		-o plan.json --report report.html

test: $(VENV)/.has-test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# .venv/.has-EXTRA records that the package is installed with that extra.
$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable ".$(if $(filter core,$*),,[$*])"
	touch $@
