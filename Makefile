# Each target installs what it needs into a virtual environment in this folder.
#
#   make demo       analyse a real trial, and draw its curves in demo-output/
#   make test       linters, type checker and tests
#   make validate   cross-checks against lifelines, and the tests again on pandas 2
#   make bench      speed beside the peers; ONLY="engine --quick" narrows it
#   make simulate   coverage and error rates; ONLY=name runs one simulation
#   make references renew the values that `survcpm validate` compares with; needs R
#   make docs       the manual as a site, in build/docs/
#   make sanitize   the tests on kernels with bounds checks and sanitizers; Linux and GCC only
#   make fuzz       random formulas, files and fits; some minutes

PYTHON ?= python3
KERNELS := $(wildcard survcpm/kernels/*.pyx)
HEADERS := $(wildcard survcpm/kernels/*.pxd)
SIMULATIONS := $(filter-out __init__ harness, \
	$(basename $(notdir $(wildcard validation/simulations/*.py))))
BUILT := build/kernels-built

# lifelines pins pandas 2, so it is kept apart.
VENV := .venv
validate references bench: VENV := .venv-validation
BIN = $(VENV)/bin

.PHONY: demo test lint validate references bench simulate docs sanitize fuzz clean
.NOTPARALLEL:

demo: .venv/has-plain $(BUILT)
	$(BIN)/survcpm demo

test: lint
	$(BIN)/python -m pytest -q -n 2

lint: .venv/has-dev $(BUILT)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint $(KERNELS) $(HEADERS)
	$(BIN)/mypy
	$(BIN)/stubtest --allowlist tests/kernels/stubtest-allowlist.txt $(subst /,.,$(KERNELS:.pyx=))
	$(BIN)/lint-imports

validate: .venv-validation/has-validation $(BUILT)
	$(BIN)/python -m pytest -q -n 2 validation/crosschecks tests
	$(BIN)/survcpm validate --out build/validation.html

references: .venv-validation/has-validation $(BUILT)
	$(BIN)/python -m validation.references $(ONLY)

bench: .venv-validation/has-bench $(BUILT)
	$(BIN)/python -m validation.benchmarks $(ONLY)

simulate: .venv/has-plain $(BUILT)
	for name in $(or $(ONLY),$(SIMULATIONS)); do \
		$(BIN)/python -m validation.simulations.$$name || exit; \
	done

docs: .venv/has-docs $(BUILT)
	$(BIN)/sphinx-build -q -E --fail-on-warning docs build/docs

# In a copy, so that the normal build is left alone. Python itself is not instrumented, so the
# runtime is preloaded, and its leaks at exit are not ours. A report ends the process, and would
# be lost if pytest held the file descriptors.
sanitize: .venv/has-dev
	mkdir -p build/sanitize
	tar -c --exclude='*.so' --exclude='*.c' --exclude=__pycache__ \
		survcpm tests validation docs README.md LICENSE pyproject.toml setup.py \
		| tar -x -C build/sanitize
	cd build/sanitize && SURVCPM_KERNELS=sanitize $(abspath $(BIN))/python setup.py -q build_ext -i
	cd build/sanitize && PYTHONPATH="$$PWD" ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
		$(abspath $(BIN))/python -m pytest -q --capture=sys $(ONLY)

fuzz: .venv/has-dev $(BUILT)
	$(BIN)/python -m validation.fuzz
	$(BIN)/python -m validation.random_fits

clean:
	rm -rf .venv .venv-validation build dist *.egg-info survcpm/kernels/*.c survcpm/kernels/*.so

# All the environments share one build of the kernels, made below.
define install
	test -x $(@D)/bin/pip || $(PYTHON) -m venv $(@D)
	SURVCPM_KERNELS=skip $(@D)/bin/pip install -q --disable-pip-version-check \
		-e ".$(if $(filter-out plain,$*),[$*])"
	touch $@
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
