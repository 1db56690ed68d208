BIN := .venv/bin
PINNED_VERSION := $(shell cat .python-version)

# The interpreter that .python-version names, or else a newer one. Candidates are also tried from /,
# since pyenv's shims fail beside a .python-version that names an absent version.
VERSION_CHECK := import sys; \
	sys.version_info >= tuple(map(int, "$(PINNED_VERSION)".split("."))) and print(sys.executable)
CANDIDATES := python$(PINNED_VERSION) python3 \
	$(sort $(notdir $(wildcard $(addsuffix /python3.[1-9][0-9],$(subst :, ,$(PATH))))))
ifndef PYTHON
PYTHON := $(shell for name in $(CANDIDATES); do for directory in . /; do \
	(cd $$directory && $$name -c '$(VERSION_CHECK)' 2>/dev/null) | grep . && exit; done; done)
endif
PYTHON_VERSION := $(if $(PYTHON),$(shell "$(PYTHON)" -c 'import sys; print(*sys.version_info[:2], sep=".")'))
# The name holds the version, so a .venv that another version made is rebuilt.
VENV_MARKER := .venv/python-$(PYTHON_VERSION)
INSTALL_ADVICE := Install Python $(PINNED_VERSION), for which every dependency has a wheel, and run make again.

.PHONY: install demo serve test lint bench breadth calibration faults hard-inputs openapi warning-codes constraints

install: .venv/installed

$(VENV_MARKER):
	@"$(PYTHON)" -c '$(VERSION_CHECK)' 2>/dev/null | grep -q . \
		|| { echo "Python $(PINNED_VERSION) or later was not found. $(INSTALL_ADVICE)" >&2; exit 1; }
	"$(PYTHON)" -m venv --clear .venv
	touch $@

# The last step compiles the solvers, so that no later command waits for that.
.venv/installed: $(VENV_MARKER) pyproject.toml constraints.txt
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]' || { \
		test $(PYTHON_VERSION) = $(PINNED_VERSION) \
			|| echo "The install failed on Python $(PYTHON_VERSION). $(INSTALL_ADVICE)" >&2; exit 1; }
	$(BIN)/python -c 'import worker.preload'
	touch $@

demo: install
	ELENGINE_URL= $(BIN)/elengine run --temporary-service \
		examples/psychiatric_women.csv examples/psychiatric_mean.json

serve: install
	$(BIN)/elengine serve

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One family: make bench ONLY=one_sample
bench: install
	$(BIN)/python -m benchmarks $(ONLY)

breadth: install
	$(BIN)/python -m benchmarks.breadth

calibration: install
	$(BIN)/python -m benchmarks.calibration --write-docs

faults: install
	$(BIN)/python -m tests.support.fault_injection

# Other tables: make hard-inputs COUNT=200 SEED=1000 ONLY=Cox
hard-inputs: install
	$(BIN)/python -m tests.support.hard_inputs --count $(or $(COUNT),50) --seed $(or $(SEED),0) --only "$(ONLY)"

openapi: install
	$(BIN)/elengine openapi > openapi.yaml

warning-codes: install
	$(BIN)/python -c 'from elengine.contract.warning_codes import render_warning_page; print(render_warning_page())' > docs/warnings.md

constraints: install
	$(BIN)/pip freeze --exclude-editable > constraints.txt
