PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test check keywords wheel

demo: $(INSTALLED)
	$(BIN)/nextword demo

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

check: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

keywords: $(INSTALLED)
	$(BIN)/python tools/keywords.py

wheel:
	PYTHON=$(PYTHON) .ci/wheel

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev,cluster,neural,onnx,parquet,pretrained,web]"
	touch $@
