# `make audit` and `make repair` need Python 3.10 or later and nothing else; `make test` needs 3.11. `make lab` needs root.

PYTHON ?= python3
VENV ?= .venv
INVENTORY ?=
ARGS ?=

ON_EACH_VERSION := tests/versions tests/playbooks/test_modules.py
LINK := .build/collections/ansible_collections/nodemend/k8s
export PATH := $(abspath $(VENV))/bin:$(PATH)
export ANSIBLE_COLLECTIONS_PATH := $(CURDIR)/.build/collections
export MOLECULE_GLOB := molecule/*/molecule.yml
export PYTHONWARNINGS := ignore:DSA is deprecated

.PHONY: audit repair test lint unit scenarios lab lab-vm lab-tools versions bench faults docs setup

audit: $(VENV)/.run $(LINK)
ifdef INVENTORY
	ansible-playbook -i "$(INVENTORY)" nodemend.k8s.audit $(ARGS)
else
	ansible-playbook -i examples/inventory nodemend.k8s.audit -e nodemend_fail_on=never $(ARGS)
endif

repair: $(VENV)/.run $(LINK)
ifdef INVENTORY
	ansible-playbook -i "$(INVENTORY)" nodemend.k8s.repair --diff $(ARGS)
else
	rm -rf .build/examples
	cp -Rp examples .build/examples
	ansible-playbook -i .build/examples/inventory nodemend.k8s.repair --diff -e nodemend_fail_on=never $(ARGS)
endif

test: lint unit scenarios

lint: setup
	ruff check .
	ruff format --check .
	mypy
	python -m tools.generate_docs --check
	sh tools/lint_collection.sh

unit: setup
	pytest -q -n auto $(ARGS)

scenarios: setup
	molecule test

lab: lab-tools
	molecule test -s lab

lab-vm: lab-tools
	pytest -v tests/lab_vm $(ARGS)

# The oldest ansible-core with Python 3.9 on the nodes, and the newest. micromamba supplies the Pythons.
versions: setup .build/python-3.9 .build/core-oldest .build/core-newest
	NODEMEND_TEST_ANSIBLE=$(CURDIR)/.build/core-oldest/bin NODEMEND_TEST_NODE_PYTHON=$(CURDIR)/.build/python-3.9/bin/python pytest -q $(ON_EACH_VERSION)
	NODEMEND_TEST_ANSIBLE=$(CURDIR)/.build/core-newest/bin pytest -q $(ON_EACH_VERSION)

bench: lab-tools
	python -m benchmarks.fleet
	python -m benchmarks.outages
	python -m benchmarks.recovery
	python -m benchmarks.crowded
	python -m benchmarks.scale
	python -m benchmarks.growth
	python -m benchmarks.disk
	python -m benchmarks.reports

faults: lab-tools
	python -m faults $(ARGS)

lab-tools: setup
	python -m lab build

docs: setup
	python -m tools.generate_docs

setup: $(VENV)/.dev $(LINK)

$(VENV)/.run: requirements.txt
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet 'ansible-core>=2.16' -r requirements.txt
	touch $@

$(VENV)/.dev: requirements-dev.txt $(VENV)/.run
	$(VENV)/bin/pip install --quiet -r requirements-dev.txt
	touch $@

$(LINK):
	mkdir -p $(@D)
	ln -sfn ../../../.. $@

.build/python-%:
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --override-channels --channel conda-forge python=$*

.build/core-oldest: | .build/python-3.10
	.build/python-3.10/bin/python -m venv $@
	$@/bin/pip install --quiet 'ansible-core==2.16.*' -r requirements.txt

.build/core-newest: | .build/python-3.13
	.build/python-3.13/bin/python -m venv $@
	$@/bin/pip install --quiet ansible-core -r requirements.txt

.PRECIOUS: .build/python-%
