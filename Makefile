# Every target sets up what it needs, in environments inside this folder.
PYTHON ?= python3
BIN := .venv/bin
# The newest pip installs much faster than the one that comes with Python 3.11.
INSTALL = $(PYTHON) .ci/check_platform.py && $(PYTHON) -m venv --upgrade-deps $(@D) && \
	$(@D)/bin/pip install --no-compile --constraint constraints.txt
RUN := runs/$(shell date +%Y%m%d-%H%M%S)

# Nothing is compiled to bytecode on install, so each module must be kept when it is first imported.
# Container images often forbid that, which costs every process of the tests some seconds.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-quick lint docs lab test-integrations test-platforms bench results notebooks gif dist

run: .venv/train
	$(BIN)/mines train --steps 240000 --out $(RUN)
	$(BIN)/mines eval --agent random --agent $(RUN) --workers 2

lab: .venv/lab
	$(BIN)/jupyter lab --ip 127.0.0.1 --notebook-dir . notebooks/1-start.ipynb

# Compiling first keeps the two workers from each compiling the same code.
test: .venv/dev
	$(BIN)/mines compile
	$(BIN)/pytest --quiet --numprocesses 2 --dist worksteal

test-quick: .venv/dev
	$(BIN)/pytest --quiet --numprocesses 2 --dist worksteal -m "not slow"

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

docs: .venv/dev
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . build/site

# RLlib pins an old Gymnasium, so these libraries get an environment of their own.
test-integrations: .venv-integrations/ready docs
	$(<D)/bin/pytest --quiet tests/integrations --ignore tests/integrations/test_ray.py
	bash tests/integrations/isolated.sh $(<D)/bin/pytest --quiet tests/integrations/test_ray.py

test-platforms:
	tests/integrations/platforms.sh windows
	tests/integrations/platforms.sh arm

bench: .venv/dev .venv-peers/ready
	$(BIN)/python -m benchmarks.speed .venv-peers/bin/python
	$(BIN)/python -m benchmarks.interfaces
	$(BIN)/python -m benchmarks.costs
	$(BIN)/python -m benchmarks.solver
	$(BIN)/python -m benchmarks.risks
	$(BIN)/python -m benchmarks.networks
	$(BIN)/python -m benchmarks.language

results: .venv/dev
	$(BIN)/python -m benchmarks.results
	$(BIN)/python -m benchmarks.same_games
	$(BIN)/python -m benchmarks.luck
	$(BIN)/python -m benchmarks.coverage
	$(BIN)/python -m benchmarks.recipe
	$(BIN)/python -m benchmarks.learners
	$(BIN)/python -m benchmarks.ladder
	$(BIN)/python -m benchmarks.expert
	$(BIN)/python -m benchmarks.further

# Compiling first keeps its notice out of the stored outputs.
notebooks: .venv/dev
	$(BIN)/mines compile
	$(BIN)/python docs/run_notebooks.py notebooks/*.ipynb

gif: .venv/train
	$(BIN)/mines watch --agent solver --level intermediate --heat --seed 0 --delay 0.12 --gif docs/images/solver.gif

dist: .venv-dist/ready
	$(<D)/bin/python -m build

.venv-dist/ready:
	$(INSTALL) build
	touch $@

.venv/train: pyproject.toml constraints.txt
	$(INSTALL) --editable ".[train]"
	touch $@

.venv/dev: pyproject.toml constraints.txt
	$(INSTALL) --editable ".[train,window,dev,docs]"
	touch $@ .venv/train

.venv/lab: pyproject.toml constraints.txt
	$(INSTALL) --editable ".[train,notebook]" pandas
	touch $@ .venv/train

.venv-integrations/ready: pyproject.toml constraints.txt
	$(INSTALL) --editable ".[train,minari,ray,openai,openenv,notebook]" "ray[rllib]" "minari[create]" \
		"transformers[serving]" trl inspect-ai playwright hypothesis pytest
	touch $@

.venv-peers/ready: benchmarks/peers.txt
	$(INSTALL) --requirement $<
	touch $@
