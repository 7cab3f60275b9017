# TORCH_INDEX=<url>  takes PyTorch from another index, such as the one with its CPU-only wheels.
# WERROR=ON          makes C++ warnings errors.
export TORCH_INDEX WERROR
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test lint format bench setup

demo: $(INSTALLED)
	$(BIN)/python examples/demo.py

test: lint
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 8

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/clang-format --dry-run --Werror lib/*.cpp lib/*.h
	$(BIN)/lint-imports
	$(BIN)/mypy

format: $(INSTALLED)
	$(BIN)/ruff format
	$(BIN)/ruff check --fix
	$(BIN)/clang-format -i lib/*.cpp lib/*.h

bench: $(INSTALLED)
	$(BIN)/python benchmarks/run.py

setup: $(INSTALLED)

$(INSTALLED): scripts/setup pyproject.toml CMakeLists.txt $(wildcard lib/* grc/*)
	@scripts/setup
	@touch $@
