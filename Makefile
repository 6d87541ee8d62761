# The pinned torch has no build for a later Python.
PYTHON ?= python$(shell cat .python-version)
CORES ?= all
BIN := .venv/bin

.PHONY: install run test lint bench gpu-check results

install: .venv/.installed

.venv/.installed: pyproject.toml $(wildcard envs/*)
	$(BIN)/python -c 'import sys; assert sys.version_info >= (3, 14)' 2>/dev/null || $(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet -r envs/requirements-dev.txt -e .
	$(BIN)/python -c 'import gensim' 2>/dev/null || envs/install-gensim.sh $(BIN)/python
	touch $@

run: install
	$(BIN)/commonview run --configfile config/config.yaml --cores $(CORES)

test: install
	$(BIN)/pytest -n auto --maxprocesses 8 --dist loadgroup

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow docs/results/Snakefile
	$(BIN)/snakemake --lint

bench: install
	$(BIN)/python -m pip install --quiet -r envs/requirements.txt -r envs/requirements-bench.txt
	$(BIN)/python -m benchmarks $(ONLY)

# It installs nothing, so that it runs on a node without a network.
gpu-check: RUN := PYTHONPATH=src:. $(firstword $(wildcard $(BIN)/python) python3)
gpu-check:
	$(RUN) -c 'import sys, torch; sys.exit(not torch.cuda.is_available() and "torch sees no GPU.")'
	$(RUN) -m pytest --noconftest tests/gpu
	$(RUN) -m benchmarks gpu

results: install
	$(BIN)/snakemake --snakefile docs/results/Snakefile --cores 1
