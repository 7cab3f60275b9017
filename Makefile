# TORCH_INDEX=<url>  takes PyTorch from another index, such as the one with its CPU-only wheels.
# WERROR=ON          makes C++ warnings errors.
export TORCH_INDEX WERROR
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test test-standalone lint format bench setup

demo: $(INSTALLED)
	$(BIN)/python examples/demo.py

test: lint
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 8

# What needs no GNU Radio, on the Python of .python-version and the newest libraries.
test-standalone:
	python$(file <.python-version) -m venv .venv-standalone
	$(if $(TORCH_INDEX),.venv-standalone/bin/pip install --quiet --index-url "$(TORCH_INDEX)" torch)
	.venv-standalone/bin/pip install --quiet --upgrade --upgrade-strategy eager '.[train,dev]'
	OMP_NUM_THREADS=1 .venv-standalone/bin/python -m pytest --numprocesses auto --maxprocesses 8 \
		$(shell grep -L -w -E 'gnuradio|blocks|SNIPPETS' tests/test_*.py)

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/clang-format --dry-run --Werror lib/*.cpp lib/*.h tests/*.cpp
	$(BIN)/lint-imports
	$(BIN)/mypy

format: $(INSTALLED)
	$(BIN)/ruff format
	$(BIN)/ruff check --fix
	$(BIN)/clang-format -i lib/*.cpp lib/*.h tests/*.cpp

bench: $(INSTALLED)
	$(BIN)/python benchmarks/run.py

setup: $(INSTALLED)

$(INSTALLED): scripts/setup pyproject.toml CMakeLists.txt $(wildcard lib/* grc/*)
	@scripts/setup
	@touch $@
