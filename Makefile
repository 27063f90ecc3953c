PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# A local copy of the public corpora, such as `make results FROM=../data`. Without it they are downloaded.
FROM ?=
DATA := $(if $(FROM),--from $(FROM))
BASELINES := $(filter-out paper-%,$(basename $(notdir $(wildcard recipes/*.json))))

.PHONY: install demo lint test test-unit generated results benchmarks

install: .venv/installed

.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

.venv/installed: .venv/pyvenv.cfg requirements.txt setup.cfg
	$(BIN)/pip install --quiet -r requirements.txt
	$(BIN)/pip install --quiet --no-deps -e .
	touch $@

demo: install
	$(BIN)/est predict examples/support.csv

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

test: lint
	$(BIN)/pytest -n 2 --dist loadfile

test-unit: install
	$(BIN)/pytest tests/unit

generated: install
	$(BIN)/python -m scripts.generate_metric
	$(BIN)/python est_dataset.py
	$(BIN)/python -m scripts.generate_cards
	$(BIN)/python -m scripts.generate_results
	$(BIN)/python -m scripts.generate_reference

# Trains every baseline that is not yet in runs/, stores its scores, and regenerates the results page.
results: $(BASELINES:%=runs/%/scores.json)
	for name in $(BASELINES); do cp runs/$$name/scores.json results/$$name.json; done
	$(BIN)/python -m benchmarks.adaptation $(DATA)
	$(BIN)/python -m benchmarks.judge $(DATA)
	$(BIN)/python -m benchmarks.models $(DATA)
	$(MAKE) generated

runs/%/scores.json: recipes/%.json | install
	$(BIN)/est train --recipe $< -o runs/$* $(DATA)

benchmarks: install
	for name in peers scoring stages scale drivers; do $(BIN)/python -m benchmarks.$$name $(DATA) || exit 1; done
