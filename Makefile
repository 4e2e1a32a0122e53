PYTHON ?= python3
# pyodide-build needs Python 3.12 or newer.
PYTHON_3_12 ?= $(shell $(BIN)/python -m tools.newer_python)
GPU ?= software
JOBS ?= 2
SEED ?= $(shell date +%s)
BIN := .venv/bin
VENV := .venv/.installed
NPM := node_modules/.installed
WHEELS := build/wheels/.downloaded
DIST := build/dist/pyodide-lock.json
SOURCES := $(shell find bridge shaders -type f -not -name '*.pyc') pyproject.toml \
	tools/build_native.py tools/compiler.py
RUN := $(BIN)/python -m tools.run

.PHONY: build demo chat serve models test-quick test test-all fuzz lint format bench browser clean

build: $(DIST)

demo: build browser
	$(BIN)/python -m examples.resnet.prepare build/assets/resnet
	$(RUN) --packages planer examples/resnet/classify.py

chat: GPU = hardware
chat: export PROMPT ?= Why is the sky blue?
chat: build browser models
	@$(RUN) --gpu $(GPU) examples/transformers/chat.py $$($(BIN)/python -m examples.transformers.tokens "$$PROMPT")

models: $(VENV)
	$(BIN)/python -m examples.transformers.prepare build/assets/transformers
	$(BIN)/python -m examples.resnet.prepare build/assets/resnet
	$(BIN)/python -m examples.digits.prepare build/assets/digits

test-quick: build
	@$(BIN)/python -m tools.browsers test
	$(BIN)/python -m pytest -n $(JOBS) -m quick $(ARGS)

test: build models
	@$(BIN)/python -m tools.browsers test
	$(BIN)/python -m pytest -n $(JOBS) -m "not elsewhere" $(ARGS)

test-all: build models build/venv/jupyterlite/.installed build/venv/pyodide-build/.installed
	@$(BIN)/python -m tools.browsers test-all
	$(BIN)/python -m tools.older_pyodide pyodide-0.29
	$(BIN)/python -m tools.older_pyodide pyodide
	$(BIN)/python -m pytest -n $(JOBS) $(ARGS)
	build/venv/pyodide-build/bin/python recipe/check.py

fuzz: build browser
	$(RUN) pytest -q tests/pyodide/products/test_differential.py --cases 100000 --seed $(SEED) $(ARGS)

serve: build
	$(BIN)/python -m tools.serve $(ARGS)

bench: build browser models build/assets/limits.wasm
	OPENBLAS_NUM_THREADS=1 $(BIN)/python bench/native_numpy.py build/assets/native.json
	$(RUN) --gpu $(GPU) --packages pytest-benchmark,planer --output build/bench pytest bench -q \
		--benchmark-json=/output/results.json $(ARGS)
	$(RUN) --isolated --packages pytest-benchmark pytest -q bench/bench_threads.py::test_peers

lint: $(VENV) $(NPM)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npx tsc
	npx biome ci --error-on-warnings

format: $(VENV) $(NPM)
	$(BIN)/ruff check --fix-only -q .
	$(BIN)/ruff format -q .
	npx biome check --write

browser: $(VENV)
	@$(BIN)/python -m tools.browsers demo

clean:
	rm -rf build dist

build/assets/limits.wasm: bench/limits.c $(VENV)
	mkdir -p $(@D)
	$(BIN)/python -m tools.build_native $< $@

$(VENV): tools/requirements.txt
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -r $<
	touch $@

build/venv/jupyterlite/.installed: examples/notebook/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install -q -r $<
	touch $@

build/venv/pyodide-build/.installed: recipe/requirements.txt | $(VENV)
	$(PYTHON_3_12) -m venv $(@D)
	$(@D)/bin/python -m pip install -q -r $<
	touch $@

$(NPM): package-lock.json
	npm ci --ignore-scripts
	touch $@

$(WHEELS): tools/requirements-pyodide.txt | $(VENV)
	rm -rf $(@D)
	$(BIN)/python -m pip download -q --no-deps --only-binary=:all: --implementation cp \
		--python-version 3.14 --platform pyemscripten_2026_0_wasm32 -d $(@D) -r $<
	$(BIN)/python -m pip download -q --no-deps --only-binary=:all: -d $(@D)/host pyyaml==6.0.5
	touch $@

$(DIST): $(SOURCES) tools/assemble.py $(VENV) $(NPM) $(WHEELS)
	rm -rf dist
	$(BIN)/python -m hatchling build -t wheel
	$(BIN)/python -m tools.assemble
