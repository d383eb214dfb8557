# orjson's wheel for Python 3.15 needs glibc 2.39, so .python-version specifies 3.14.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
# Tests mostly wait on the cluster, so JOBS exceeds the number of cores.
JOBS ?= 6

BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(CURDIR)/.tools/bin:$(PATH)
# Tests start many processes, and each would compile the whole package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo cluster test unit e2e coverage soak e2e-pods e2e-kind lint format crds lock tools chromium clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-9s %s\n", $$1, $$2}' Makefile

demo: .venv/installed ## Deploy an example on a loopback cluster, change it, and clean up
	@$(BIN)/python -m devcluster.tools cluster
	@$(BIN)/python -m devcluster.demo

cluster: .venv/installed ## Run the demo, and keep its cluster and a dashboard until Ctrl-C
	@$(BIN)/python -m devcluster.tools cluster
	@$(BIN)/python -m devcluster.demo --keep .demo

test: unit e2e ## Run tests/ and e2e/

unit: tools .tools/bin/promtool ## Run tests/, which need no cluster
	$(BIN)/pytest --numprocesses=auto tests

e2e: tools chromium ## Run e2e/ on a real API server
	$(BIN)/pytest --numprocesses=$(JOBS) --maxschedchunk=1 --durations=5 e2e

coverage: tools ## Run both, and list the lines that no process executed
	$(BIN)/python scripts/measure_coverage.py $(MAKE) --keep-going test

soak: tools ## Run 500 random steps against the operator; SEED=n sets the random seed
	SOAK_STEPS=500 SOAK_SEED=$(SEED) $(BIN)/pytest --timeout=3600 --capture=no e2e/test_random_steps.py

e2e-pods: tools ## Build the image and run deploy/ on a real kubelet; needs root
	$(BIN)/python -m devcluster.node -- python -m pytest e2e_pods --cluster=node

e2e-kind: tools ## Run the same tests on kind; needs Docker
	$(BIN)/python -m devcluster.tools kind
	$(BIN)/pytest e2e_pods --cluster=kind

lint: .venv/installed ## Check formatting, lint rules, types and import layers
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed ## Format the code
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

crds: .venv/installed ## Generate crds/ from the models
	$(BIN)/python -m kustodian.api.crds crds

lock: ## Pin the newest versions that pyproject.toml allows
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt

tools: .venv/installed ## Install the executables that tests and benchmarks use into .tools/
	@$(BIN)/python -m devcluster.tools cluster test

chromium: SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
chromium: ## Install Chromium with apt for the dashboard's tests, unless it is on PATH or CHROMIUM names it
	-command -v "$${CHROMIUM:-chromium}" || { $(SUDO) apt-get -qq update \
	  && $(SUDO) apt-get -qq install --no-install-recommends chromium chromium-sandbox fonts-liberation; }

clean: ## Remove everything that the other targets installed
	rm -rf .venv .tools .demo

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	@touch $@

# conda-forge's Prometheus has no promtool, so it is extracted from the apt package, which needs no root.
# If that fails, the one test that runs it is skipped.
.tools/bin/promtool: APT = apt-get -qq -o Dir::State::Lists=$$PWD -o Dir::Cache=$$PWD -o APT::Sandbox::User=root
.tools/bin/promtool: | tools
	-@directory=$$(mktemp -d) && trap 'rm -r "$$directory"' EXIT && cd "$$directory" \
	  && $(APT) update && $(APT) download '?name(^prometheus$$)' '?name(^promtool$$)' \
	  && find . -name '*.deb' -exec dpkg-deb --extract {} root ';' \
	  && install root/usr/bin/promtool "$(CURDIR)/$@"
