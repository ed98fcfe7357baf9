PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test check docs bench

demo: .venv/with-all
	mkdir -p build
	$(BIN)/ridgewalk fit example:diabetes -o build/model.json --report build/report.html
	$(BIN)/ridgewalk predict build/model.json example:diabetes --interval -o build/predictions.csv
	$(BIN)/ridgewalk demo -o build/demo.html
	@echo "Open build/report.html and build/demo.html in a browser."

test: .venv/with-test
	$(BIN)/pytest -n 2 --dist loadfile

check: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/with-dev
	$(BIN)/mkdocs build --strict

bench: .venv/with-bench
	$(BIN)/python -m benchmarks $(ONLY)

# The environment, with one extra of pyproject.toml installed.
.venv/with-%: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
