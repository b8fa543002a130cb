PYTHON ?= python3
TORCH := torch==2.13.0
TORCH_NPU := torch-npu==2.13.0
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
NATIVE := $(wildcard src/uncann/backends/launcher/* src/uncann/aicore/native/*.* src/uncann/sdk/toolkit/include/uncann/wire.h)
NPU := .venv-npu
IN_NPU := $(NPU)/bin/python

.PHONY: gpu demo test test-npu test-all lint bench accuracy export-all reference torch-alone torch clean

# Only PyTorch's CPU build is small enough to fetch unasked. Where pip has none, NumPy is the only peer.
demo: .venv/installed
	@$(BIN)/python -c "import torch" 2>/dev/null || $(PIP) "$(TORCH)+cpu" 2>/dev/null || true
	@$(BIN)/python examples/demo.py
	@echo "An Ascend C kernel, checked on the model of the AI Core:"
	@$(BIN)/uncann run examples/kernels/sigmoid.py

# Hundreds of tests start Python, which PYTHONDONTWRITEBYTECODE would make compile the package each time.
test: .venv/installed
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m pytest -q --numprocesses 2 --dist loadfile $(CASES)

# Every case of the tests that `make test` samples.
test-all: CASES := --all
test-all: test

test-npu: $(NPU)/unpacked torch
	$(IN_NPU) -m pytest -q -p no:cacheprovider tests/npu

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

bench: .venv/with-bench torch $(NPU)/unpacked
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m benchmarks.overheads
	$(BIN)/python -m benchmarks.operators --chart docs/speed.svg
	$(BIN)/python -m benchmarks.layouts
	$(BIN)/python -m benchmarks.sharing
	$(BIN)/python -m benchmarks.catalogue
	$(BIN)/python -m benchmarks.fusion
	$(BIN)/python -m benchmarks.rows
	$(BIN)/python -m benchmarks.model
	$(BIN)/python -m benchmarks.estimates
	$(BIN)/python -m benchmarks.replay
	$(BIN)/python -m benchmarks.programs
	$(BIN)/python -m benchmarks.testing
	$(BIN)/python -m benchmarks.folders
	$(BIN)/python -m benchmarks.dags
	$(IN_NPU) -m uncann run -m benchmarks.npu

# For an environment that has a CUDA build of PyTorch, and `pip install ".[test]"`.
gpu:
	$(PYTHON) -m pytest -q --numprocesses logical --maxprocesses 12 --all tests/cuda
	$(PYTHON) -m benchmarks.gpu

accuracy: .venv/installed
	$(BIN)/python -m tools.sweep_accuracy
	$(BIN)/python -m tools.sweep_rows

export-all: .venv/installed
	$(BIN)/python -m tools.export_all

reference: .venv/installed
	$(BIN)/python -m tools.write_reference

# This can run beside the build of the package, since it touches nothing else.
torch-alone: .venv/pyvenv.cfg
	$(PIP) --no-deps $(TORCH)

torch: .venv/installed
	$(PIP) $(TORCH)

clean:
	rm -rf .venv $(NPU) build dist src/*.egg-info src/uncann/backends/*.so src/uncann/aicore/*.so

.venv/pyvenv.cfg:
	@$(PYTHON) -c "import sys; sys.version_info >= (3, 11) or sys.exit('uncann needs Python 3.11 or newer: make PYTHON=...')"
	$(PYTHON) -m venv .venv

.venv/installed: .venv/pyvenv.cfg pyproject.toml setup.py $(NATIVE)
	$(PIP) --no-warn-conflicts --editable ".[test,lint]"
	@touch $@

# `import torch` loads torch_npu wherever that is installed, so it has an environment of its own, over the first.
$(NPU)/unpacked: tools/unpack_torch_npu.py | .venv/pyvenv.cfg
	rm -rf $(NPU)
	$(BIN)/python -m venv --without-pip $(NPU)
	$(BIN)/python -m pip download --quiet --disable-pip-version-check --no-deps --dest $(NPU) $(TORCH_NPU)
	$(BIN)/python -m pip --python $(IN_NPU) install --quiet --disable-pip-version-check --no-deps expecttest ninja pyyaml
	$(IN_NPU) tools/unpack_torch_npu.py $(NPU)/*.whl .venv
	rm $(NPU)/*.whl
	@touch $@

.venv/with-%: .venv/installed
	$(PIP) --editable ".[$*]"
	@touch $@
