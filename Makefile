# `make demo` and `make test` install all that they need into .venv.
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
OUT ?= runs/demo-$(shell $(PYTHON) -c "import time; print(time.strftime('%Y%m%d-%H%M%S'))")
SEED ?= 0

.PHONY: demo test browser gpu lint format benchmarks

demo: .venv/installed
	$(BIN)/maple-gym train OSMRouting-v0 --out "$(OUT)" --seed $(SEED) \
		--instruction "I'm driving my kids, so keep it safe, and we like a view. I'm in no hurry." \
		--simulate safety=2,scenic=1

test: lint browser
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# For the page's tests: the system's Chromium, or else Debian's, or else Playwright's own.
browser: .venv/installed
	command -v chromium || (apt-get update -qq && apt-get install -qq chromium) >/dev/null 2>&1 \
		|| $(BIN)/python -m playwright install chromium

# The device check comes first, so that without a GPU this fails and does not skip.
gpu: .venv/installed
	$(BIN)/python -c "from maple_gym.core.system.devices import check_device; check_device('cuda')"
	$(BIN)/python -m pytest -m cuda
	$(BIN)/python -m benchmarks.training cuda

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

benchmarks: .venv/installed
	for name in steps load scale plan asking questions agents demo house errands seasons farmers \
		training above_random everybody dense rules christiano page hints waits saving; do \
		$(BIN)/python -m benchmarks.$$name || exit 1; \
	done
	for study in benchmarks/studies/*.toml; do \
		$(BIN)/maple-gym bench $$study --out runs/$$(basename $$study .toml) || exit 1; \
	done

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[dev]"
	touch $@
