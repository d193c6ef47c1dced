PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable
INSTALLED := .venv/.installed

.PHONY: demo install test check keywords wheel

demo: $(BIN)/pip
	$(INSTALL) .
	$(BIN)/nextword demo --only classic
	@echo; echo "Installing PyTorch for the neural models. Ctrl-C stops here."
	$(INSTALL) ".[neural,web]"
	$(BIN)/nextword demo --only neural

install: $(INSTALLED)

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

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[dev,cluster,neural,onnx,parquet,pretrained,web]"
	touch $@
