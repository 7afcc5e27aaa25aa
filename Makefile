# Every target installs what it is missing, with sudo where that takes root.

.PHONY: help run uninstall lint test test-slow test-newest test-all demo bench chaos deb rpm clean .venv
.NOTPARALLEL:

# Tests spend part of their time waiting on processes.
JOBS ?= $(shell expr "$$(nproc)" + 1)
# Hosts and real agents keep a core busy by themselves.
SLOW_JOBS ?= $(shell nproc)
SLOW = agents or forges or hosts or monitoring
PYTEST = -m pytest -p no:cacheprovider --durations=5

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1:/p' Makefile | awk -F: '{ printf "make %-12s %s\n", $$1, $$2 }'

run: ## install hostagent from this checkout and set it up (PREFIX=DIR chooses where)
	@scripts/need run
	@scripts/install

uninstall: ## undo the set-up and remove what `make run` copied; the data stays
	@scripts/install --undo

.venv:
	@scripts/need run test generate
	@scripts/venv system

lint: .venv ## check style and types
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

test: lint ## lint, then the quick tier, against a real systemd and tmux (ARGS go to pytest)
	scripts/root-python .venv $(PYTEST) --numprocesses=$(JOBS) -m 'not ($(SLOW))' $(ARGS)

test-newest: ## the quick tier on the newest libraries and Python at hand, with bash as sh as on Fedora
	@scripts/need run test newest
	@scripts/venv newest
	scripts/root-python --sh=/bin/bash .venv-newest $(PYTEST) --numprocesses=$(JOBS) -m 'not ($(SLOW))' $(ARGS)

# The tests of one file may share a host, so they go to one worker.
test-slow: .venv ## the slow tiers (throwaway hosts, packages, the real agent CLIs, forges, Prometheus, ntfy)
	@scripts/need hosts agents monitoring deb rpm package-tests
	@command -v micromamba >/dev/null || echo 'some tests install ntfy and Gitea with micromamba, which is not on the PATH' >&2
	scripts/root-python .venv $(PYTEST) --numprocesses=$(SLOW_JOBS) --dist=loadfile -m '$(SLOW)' $(ARGS)

test-all: test test-newest test-slow ## all of the above, as CI does

demo: .venv ## a power cut and what follows it, away from your own sessions
	@scripts/root-python .venv -m tests.demo $(ARGS)

bench: .venv ## measure speed and memory
	@scripts/need hosts agents
	@scripts/root-python .venv -m tests.bench $(ARGS)

chaos: .venv ## inject faults at random and check the invariants
	@scripts/need hosts deb
	@scripts/root-python .venv -m tests.chaos $(ARGS)

deb: ## build the Debian package into dist/
	@scripts/need run generate deb
	packaging/build deb

rpm: ## build the rpm and its source rpm into dist/
	@scripts/need run generate rpm
	packaging/build rpm

clean: ## remove what the other targets left in the checkout
	rm -rf .venv .venv-newest .venv-python .mypy_cache .ruff_cache build dist *.egg-info
