PYTHON ?= python3
GPU ?= software
JOBS ?= 2
PROGRAMS ?= 400
SEED := $(shell date +%s)
BIN := .venv/bin
VENV := .venv/.installed
NPM := node_modules/.installed
WHEELS := build/wheels/.downloaded
DIST := build/dist/pyodide-lock.json
TARBALL := build/.npm-packed
BYTECODE := build/assets/bytecode/packages.zip
RELEASE := build/assets/release/wheel.json
SOURCES := $(shell find bridge shaders -type f -not -name '*.pyc') pyproject.toml \
	tools/build_native.py tools/compiler.py
RUN := $(BIN)/python -m tools.run
PYTEST := $(BIN)/python -m pytest -n $(JOBS)
STEP := tools/step
ON_ONE_CORE := OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/python
DOWNLOAD_FOR_PYODIDE := $(BIN)/python -m pip download --no-deps --only-binary=:all: \
	--implementation cp --python-version 3.14 --platform pyemscripten_2026_0_wasm32

.SILENT:
.PHONY: build demo chat serve site recipe models test-quick test test-slow test-all fuzz lint format bench bench-scipy scipy browser clean

build: $(DIST) $(TARBALL)

demo: build browser
	$(STEP) "Fetching ResNet-18" $(BIN)/python -m examples.resnet.prepare build/assets/resnet
	$(RUN) --packages planer examples/resnet/classify.py

chat: GPU = hardware
chat: export PROMPT ?= Why is the sky blue?
chat: build browser models
	$(RUN) --gpu $(GPU) examples/transformers/chat.py $$($(BIN)/python -m examples.transformers.tokens "$$PROMPT")

models: $(VENV)
	$(STEP) "Fetching the language models" $(BIN)/python -m examples.transformers.prepare build/assets/transformers
	$(STEP) "Fetching ResNet-18" $(BIN)/python -m examples.resnet.prepare build/assets/resnet
	$(STEP) "Fetching the digits" $(BIN)/python -m examples.digits.prepare build/assets/digits

scipy: build
	$(STEP) "Building SciPy and scikit-learn" $(BIN)/python -m tools.scipy_wheels

test-quick: build $(BYTECODE)
	$(PYTEST) -m quick $(ARGS)

test: build $(BYTECODE)
	$(PYTEST) -m "not slow and not elsewhere" $(ARGS)

test-slow: build $(BYTECODE) models
	$(BIN)/python -m tools.browsers test-slow
	$(PYTEST) -m "slow and not elsewhere" $(ARGS)

test-all: build $(BYTECODE) models scipy build/marimo/.downloaded \
		$(patsubst %,build/venv/%/.installed,jupyterlite marimo pyodide-build)
	$(BIN)/python -m tools.browsers test-slow
	$(STEP) "Building Pyodide 0.29's NumPy" $(BIN)/python -m tools.older_pyodide pyodide-0.29
	$(STEP) "Building Pyodide 314's NumPy" $(BIN)/python -m tools.older_pyodide pyodide
	$(PYTEST) $(ARGS)

fuzz: build browser
	echo "SEED=$(SEED)"
	$(RUN) --gpu $(GPU) pytest -q tests/pyodide/products/test_differential.py \
		$(addprefix tests/pyodide/array/test_,program_properties.py caching.py jit.py) \
		--cases 100000 --programs $(PROGRAMS) --seed $(SEED) $(ARGS)
	$(RUN) --gpu none pytest -q tests/pyodide/array/test_program_properties.py --device wasm \
		--programs $(PROGRAMS) --seed $(SEED) $(ARGS)

site: build
	$(STEP) "Writing the playground to build/site" $(BIN)/python -m tools.site

recipe: build
	$(BIN)/python -m tools.recipe "$(URL)" build/packages

serve: build
	$(BIN)/python -m tools.serve $(ARGS)

bench: build browser models build/assets/limits.wasm $(RELEASE)
	$(ON_ONE_CORE) bench/native_numpy.py build/assets/native.json
	$(RUN) --gpu $(GPU) --packages pytest-benchmark,planer,autograd --output build/bench \
		pytest bench -q --ignore bench/bench_scipy.py --benchmark-json=/output/results.json $(ARGS)
	$(RUN) --isolated --packages pytest-benchmark pytest -q bench/bench_threads.py::test_peers
	$(MAKE) bench-scipy ARGS=

bench-scipy: browser scipy
	$(ON_ONE_CORE) bench/scientific.py build/assets/native-scipy.json
	PYODIDE_DIST=build/scipy $(RUN) --gpu none --packages pytest-benchmark,scikit-learn \
		pytest bench/bench_scipy.py -q $(ARGS)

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
	$(BIN)/python -m tools.release names

browser: $(VENV)
	$(BIN)/python -m tools.browsers demo

clean:
	rm -rf build dist

build/assets/limits.wasm: bench/limits.c $(VENV)
	mkdir -p $(@D)
	$(BIN)/python -m tools.build_native $< $@

$(BYTECODE): tools/precompile.py $(NPM) $(WHEELS) | $(DIST)
	$(BIN)/python -m tools.browsers test
	$(STEP) "Compiling Python's library for the tests" $(RUN) --packages pytest,hypothesis --output $(@D) $<

$(RELEASE): tests/released.json | $(VENV)
	rm -rf $(@D)
	$(STEP) "Building the last release's wheel" $(BIN)/python -m tools.release wheel $(@D)

$(VENV): tools/requirements.txt
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed")'
	$(PYTHON) -m venv .venv
	$(STEP) "Installing the Python tools" $(BIN)/python -m pip install -r $<
	touch $@

build/venv/jupyterlite/.installed: examples/notebook/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(STEP) "Installing JupyterLite" $(@D)/bin/python -m pip install -r $<
	touch $@

build/venv/marimo/.installed: tools/requirements-marimo.txt
	$(PYTHON) -m venv $(@D)
	$(STEP) "Installing marimo" $(@D)/bin/python -m pip install -r $<
	$(STEP) "Fetching the ruff that its export runs" $(@D)/bin/python -m pip download -d $(@D)/wheels ruff==0.15.18
	touch $@

build/marimo/.downloaded: tools/requirements-marimo-pyodide.txt | $(VENV)
	rm -rf $(@D)
	$(STEP) "Fetching marimo's wheels for Pyodide" $(DOWNLOAD_FOR_PYODIDE) -d $(@D) -r $<
	$(STEP) "Fetching marimo's release of Pyodide" npm pack pyodide@314.0.0 --pack-destination $(@D)
	tar xf $(@D)/pyodide-*.tgz -C $(@D)
	touch $@

# pyodide-build must run on the Python that Pyodide has.
build/venv/pyodide-build/.installed: recipe/requirements.txt
	rm -rf $(@D)
	$(STEP) "Installing Python 3.14" micromamba create -y -p $(abspath $(@D)) -c conda-forge python=3.14 pip
	$(STEP) "Installing pyodide-build" $(@D)/bin/python -m pip install -r $<
	touch $@

$(NPM): package-lock.json
	$(STEP) "Installing Pyodide and the JavaScript tools" npm ci --ignore-scripts
	touch $@

$(WHEELS): tools/requirements-pyodide.txt | $(VENV)
	rm -rf $(@D)
	$(STEP) "Fetching NumPy and other wheels for Pyodide" $(DOWNLOAD_FOR_PYODIDE) -d $(@D) -r $<
	$(STEP) "Fetching PyYAML" $(BIN)/python -m pip download --no-deps --only-binary=:all: \
		-d $(@D)/host pyyaml==6.0.5
	touch $@

$(DIST): $(SOURCES) tools/assemble.py $(VENV) $(NPM) $(WHEELS)
	rm -rf dist
	$(STEP) "Building the wheel in dist/, which takes a few minutes the first time" \
		$(BIN)/python -m hatchling build -t wheel
	$(BIN)/python -m tools.assemble

$(TARBALL): $(DIST) $(wildcard npm/*) tools/npm_package.py
	$(STEP) "Packing the npm package in dist/" $(BIN)/python -m tools.npm_package
	touch $@
