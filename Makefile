PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint docs

demo: $(VENV)/.has-core
	rm -rf build/demo
	$(BIN)/featwright example build/demo
	cd build/demo && $(abspath $(BIN))/featwright fit chicago.csv --target air_minutes \
		--time scheduled_departure --label-span 1D --related landings.toml \
		-o plan.json --report report.html
	cd build/demo && $(abspath $(BIN))/featwright evaluate plan.json chicago_later.csv \
		--related landings.toml --check

test: $(VENV)/.has-test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(VENV)/.has-docs
	PATH="$(abspath $(BIN)):$$PATH" mkdocs build --strict

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# .venv/.has-EXTRA records that the package is installed with that extra.
$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable ".$(if $(filter core,$*),,[$*])"
	touch $@
