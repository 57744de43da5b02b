PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

include web/page.mk

.DEFAULT_GOAL := install
.PHONY: install demo test test-slow lint bench generated lock

install: $(INSTALLED) page

# uv installs in a fifth of pip's time. Without bytecode, every import is 2 to 4 times slower.
$(INSTALLED): pyproject.toml requirements.txt
	PYTHON=$(PYTHON) sh scripts/make_venv.sh
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.txt uv
	$(BIN)/uv pip install --quiet --system-certs --compile-bytecode --python $(BIN)/python \
		--requirement requirements.txt --editable .
	$(BIN)/python -m compileall -q cityflow_assets
	$(BIN)/python -c "from cityflow_assets.warehouse.project import load_project as load; load(None).parsed; load(None, 'release').parsed"
	touch $@

demo: install
	$(BIN)/cityflow demo

test: install browser
	$(BIN)/pytest -n 2 --dist loadfile -q -m "not slow"

# Broken gates, faults, rebuilds, bike builds, a real daemon and a cluster.
test-slow: install browser
	$(BIN)/pytest -n 2 --dist loadfile -q -m slow

lint: install lint-page
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/sqlfluff lint cityflow_dbt/models

bench: install
	$(BIN)/python -u benchmarks/speed.py $(CASES) --rounds $(or $(ROUNDS),1) $(if $(CITYFLOW_TEST_DATA),--real $(CITYFLOW_TEST_DATA)/tlc)

generated: $(INSTALLED)
	$(BIN)/python scripts/generate.py

lock:
	$(BIN)/uv pip compile --quiet --system-certs --universal --python-version 3.11 --all-extras \
		--no-header --no-annotate pyproject.toml --output-file requirements.txt
