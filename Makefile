# Each target installs what it needs into a virtual environment in this folder.
#
#   make demo       analyse a real trial, and draw its curves in demo-output/
#   make test       linters, type checker and tests
#   make validate   cross-checks against lifelines, and the tests again on pandas 2
#   make bench      speed beside the peers; ONLY="engine --quick" narrows it
#   make simulate   coverage and error rates; ONLY=name runs one simulation

PYTHON ?= python3
KERNELS := $(wildcard survcpm/kernels/*.pyx)
HEADERS := $(wildcard survcpm/kernels/*.pxd)
SIMULATIONS := $(filter-out __init__ harness, \
	$(basename $(notdir $(wildcard validation/simulations/*.py))))
BUILT := build/kernels-built

# lifelines pins pandas 2, so it is kept apart.
VENV := .venv
validate bench: VENV := .venv-validation
BIN = $(VENV)/bin

.PHONY: demo test lint validate bench simulate clean
.NOTPARALLEL:

demo: .venv/has-plain $(BUILT)
	$(BIN)/survcpm demo

test: lint
	$(BIN)/python -m pytest -q

lint: .venv/has-dev $(BUILT)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint $(KERNELS) $(HEADERS)
	$(BIN)/mypy
	$(BIN)/stubtest --allowlist tests/kernels/stubtest-allowlist.txt $(subst /,.,$(KERNELS:.pyx=))
	$(BIN)/lint-imports

validate: .venv-validation/has-validation $(BUILT)
	$(BIN)/python -m pytest -q validation/crosschecks tests

bench: .venv-validation/has-bench $(BUILT)
	$(BIN)/python -m validation.benchmarks $(ONLY)

simulate: .venv/has-plain $(BUILT)
	for name in $(or $(ONLY),$(SIMULATIONS)); do \
		$(BIN)/python -m validation.simulations.$$name || exit; \
	done

clean:
	rm -rf .venv .venv-validation build dist *.egg-info survcpm/kernels/*.c survcpm/kernels/*.so

# Installing compiles the kernels too.
define install
	test -x $(@D)/bin/pip || $(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q --disable-pip-version-check -e ".$(if $(filter-out plain,$*),[$*])"
	mkdir -p $(dir $(BUILT))
	touch $@ $(BUILT)
endef

.venv/has-%: pyproject.toml
	$(install)

.venv-validation/has-%: pyproject.toml
	$(install)

$(BUILT): $(KERNELS) $(HEADERS) setup.py
	$(BIN)/pip install -q --disable-pip-version-check "setuptools>=77" "Cython>=3.1"
	$(BIN)/python setup.py -q build_ext --inplace
	mkdir -p $(@D)
	touch $@
