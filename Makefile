# Each target sets up what it needs in .venv, and touches nothing outside this folder.
PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/python -m pytest -q
KERNEL_TESTS := $(addprefix tests/,auto information forest robust neighbors table models lasso elimination evaluation/test_scores.py)
LOWEST_TOOLS := cvxpy hypothesis lifelines lightgbm openpyxl playwright polars pytest pytest-xdist \
	scikit-survival skrebate

.PHONY: demo test test-lowest lint check-bounds bench

demo: .venv/has-core
	$(BIN)/featsift demo

test: .venv/has-dev
	OMP_NUM_THREADS=2 $(PYTEST) -n 2 --dist loadfile

# The tests again, with each dependency at its lower bound. Some peers need more, and are left out.
# lifelines and scikit-survival hold pandas and scikit-learn back, so only this target has them.
test-lowest: .venv/lowest/has-all
	OMP_NUM_THREADS=2 .venv/lowest/bin/python -m pytest -q -n 2 --dist loadfile $(ARGS)

lint: .venv/has-dev
	$(BIN)/ruff check src tests benchmarks
	$(BIN)/ruff format --check src tests benchmarks
	$(BIN)/mypy
	$(BIN)/lint-imports

# The kernels' tests again, property tests included, with every array access checked.
check-bounds: .venv/has-dev
	NUMBA_BOUNDSCHECK=1 $(PYTEST) -n 2 --dist loadfile $(KERNEL_TESTS)

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 14) and sys.exit("Needs Python 3.14 or later: set PYTHON.")'
	$(PYTHON) -m venv .venv

.venv/lowest/has-all: pyproject.toml
	$(PYTHON) -m venv --clear .venv/lowest
	sed -n '/^dependencies/,/^dev/s/.*"\([a-z0-9-]*\)[^"]*>=\([0-9.]*\)".*/\1==\2/p' $< >$(@D)/bounds.txt
	.venv/lowest/bin/pip install -q -c $(@D)/bounds.txt -e '.[anndata,dask,parquet]' $(LOWEST_TOOLS)
	@touch $@

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.$(if $(filter core,$*),,[$*])'
	@touch $@
