PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DEMO ?= demo-site
# The packages whose tests need no site. Those of advice are left out, since each fits a plant.
QUICK := domain sheets expectations modelling monitoring simulation manual
# The matrices are small, and BLAS threads only get in the way of the other test process.
export OPENBLAS_NUM_THREADS ?= 1

.PHONY: demo quick test lint install bench reference pins

# A second run adds a night to the demo site, and keeps what was tried there.
demo: install
	@if [ -e $(DEMO)/site.toml ]; then \
		$(BIN)/stopewatch nightly --site $(DEMO) && \
		echo "To review it in a browser, run: $(BIN)/stopewatch serve --site $(DEMO)"; \
	else $(BIN)/stopewatch demo --site $(DEMO); fi

quick: install
	$(BIN)/pytest -n 2 --dist loadfile -m "not server and not slow" $(addprefix tests/,$(QUICK))

test: install
	$(BIN)/pytest -n 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[cnn,dask,dev]'
	touch $@

# mealpy is only the baseline, and its own requirements would downgrade NumPy.
bench: install
	@test -d "$(DATA)/benchmark" || { echo "Give DATA=folder: see docs/benchmarks.md"; exit 2; }
	$(BIN)/pip install --quiet --no-deps mealpy==3.0.3 opfunu tqdm
	set -e; for name in accuracy left_out forecast reading slips speed study_findings study_presets tuning_speed verdicts; do \
		$(BIN)/python benchmarks/$$name.py "$(DATA)"; done
	set -e; for name in alarms design disk gate intake_speed kills record reading_limits service waiting web_speed; do \
		$(BIN)/python benchmarks/$$name.py; done

reference: install
	$(BIN)/stopewatch reference > docs/reference.md

pins: install
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --all-extras \
		--no-header --no-annotate pyproject.toml --output-file constraints.txt
