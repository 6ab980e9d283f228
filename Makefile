PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: run test install lint bench

run: install
	$(BIN)/retinome serve --demo

# Many tests wait for servers and timeouts, so two cores keep three processes busy.
test: install
	$(BIN)/pytest --numprocesses 3 --dist loadfile

lint: install node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

bench: install
	$(BIN)/python -m benchmarks.speed

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@command -v $(PYTHON) >/dev/null || { echo "$(PYTHON) is not on the PATH. Install it, or run: make PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	RETINOME_DEVICE=cpu $(BIN)/python -c 'from retinome.pipeline import warm_up; warm_up()'
	touch $@

# Only `make lint` needs Node.js: the page's libraries are committed in static/vendor.
node_modules/.package-lock.json: package.json package-lock.json
	npm ci --ignore-scripts --engine-strict
