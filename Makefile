# Each target sets up what it needs in .venv. Only Python 3.11 or later and make are required.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: demo test bench fuzz lint docs clean

demo: $(READY)
	$(BIN)/loopwright bench examples/matmul.mlir

test: $(READY)
	$(BIN)/pytest -q -n auto --maxprocesses 4

bench: $(READY)
	$(BIN)/python benchmarks/speed.py

fuzz: $(READY)
	PYTHONPATH=tests $(BIN)/python -m fuzz passes --count 100000
	PYTHONPATH=tests $(BIN)/python -m fuzz native --count 10000
	PYTHONPATH=tests $(BIN)/python -m fuzz mutants --count 1000
	PYTHONPATH=tests $(BIN)/python -m fuzz parser --count 20000

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(READY)
	$(BIN)/python -m loopwright.tools.opt.manual docs
	$(BIN)/python benchmarks/chart.py

clean:
	rm -rf $(VENV) build src/*.egg-info .hypothesis .mypy_cache .pytest_cache .ruff_cache

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q src
	touch $@
