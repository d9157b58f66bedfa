PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: help demo test test-live test-models test-ray test-node test-clients test-install test-lowest lint typecheck format check eval baselines rules-page bench bench-gateway fuzz

help: ## List the targets
	@grep -E '^[a-z-]+:.*## ' Makefile | sed 's/:.*## /\t/' | expand -t 14

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/base.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/dev.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	@touch $@ $(VENV)/base.stamp

# torch has an environment of its own, so that the other tests are seen to need none.
$(VENV)-models/stamp: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet "torch==2.13.0" onnx onnxscript pytest hypothesis --editable ".[nli]"
	@touch $@

# So have the other frameworks, since none of them is a dependency.
$(VENV)-clients/stamp: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --editable ".[agents,anthropic]" pytest hypothesis langchain-anthropic \
		langchain-openai litellm llama-index-core openai-agents "pydantic-ai-slim[openai]"
	@touch $@

demo: $(VENV)/base.stamp ## Show scripted answers released, refused and blocked; needs no key
	@$(BIN)/python examples/demo.py

test: $(VENV)/dev.stamp ## Run the tests; needs no key, network or torch
	$(BIN)/python -m pytest -q

test-live: $(VENV)/dev.stamp ## Test against the chat endpoint in OPENAI_BASE_URL, with the model in MODEL
	@test -n "$$OPENAI_BASE_URL" || { echo "Set OPENAI_BASE_URL to an OpenAI-compatible endpoint." >&2; exit 2; }
	$(BIN)/python -m pytest -q -m live

test-models: $(VENV)-models/stamp ## Test with a real entailment model and vocabulary, which are downloaded
	OMP_WAIT_POLICY=PASSIVE $(VENV)-models/bin/python -m pytest -q -m model tests/support/test_entailment.py tests/test_budget.py

test-ray: $(VENV)/dev.stamp ## Run the tests that start a Ray cluster
	$(BIN)/python -m pytest -q -m ray tests/evaluation

test-node: $(VENV)/dev.stamp ## Put the official Node client through the gateway; needs npm
	npm install --silent --no-audit --no-fund --prefix $(VENV)-node openai@6
	NODE_MODULES=$(abspath $(VENV)-node)/node_modules $(BIN)/python -m pytest -q -m node tests/gateway

test-clients: $(VENV)-clients/stamp ## Test with LiteLLM, LlamaIndex, pydantic-ai and the OpenAI Agents SDK
	$(VENV)-clients/bin/python -m pytest -q -m clients tests/adapters/test_clients.py

test-install: $(VENV)/dev.stamp ## Install the wheel, the sdist and the git checkout, and run each
	PYTHON=$(abspath $(BIN)/python) .ci/check-install wheel sdist git

test-lowest: ## Run the tests on the lowest supported version of each dependency
	$(PYTHON) -m venv --clear $(VENV)-lowest
	$(PYTHON) .ci/lowest.py > $(VENV)-lowest/pins.txt
	$(VENV)-lowest/bin/python -m pip install --quiet --constraint $(VENV)-lowest/pins.txt --editable ".[dev]"
	$(VENV)-lowest/bin/python -m pytest -q

lint: $(VENV)/dev.stamp ## Run ruff on all code, and check the layers
	$(BIN)/lint-imports --no-cache
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

typecheck: $(VENV)/dev.stamp ## Run mypy on the source, and on sample uses of wrapped clients
	$(BIN)/mypy --strict guardrail
	$(BIN)/mypy tests/typed_usage.py

format: $(VENV)/dev.stamp ## Format, and fix what ruff can
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

eval: $(VENV)/base.stamp ## Replay the recorded suites against their baselines
	$(BIN)/python evals/suites/run.py

baselines: $(VENV)/base.stamp ## Accept the suites' present verdicts as their baselines
	$(BIN)/python evals/suites/run.py --update

rules-page: $(VENV)/base.stamp ## Make docs/rules.md from the catalogue of rules
	$(BIN)/python docs/rules_page.py > docs/rules.md

check: lint typecheck test eval ## All that needs no download

bench: $(VENV)/dev.stamp ## Measure waiting, speed, size, growth and memory beside the peers; fails on a missed target
	missed=0; for part in 'waiting.py $(VENV)-bench' 'compare.py $(VENV)-bench' interfaces.py scaling.py memory.py; do \
		$(BIN)/python evals/benchmarks/$$part || missed=1; done; exit $$missed

bench-gateway: $(VENV)/dev.stamp ## Load the gateway on loopback; needs wrk
	$(BIN)/python evals/benchmarks/gateway.py

fuzz: $(VENV)/dev.stamp ## Fuzz a parser with atheris: make fuzz TARGET=answer SECONDS=120
	$(BIN)/python -m pip install --quiet atheris
	$(BIN)/python tests/fuzz.py $(or $(TARGET),answer) -max_total_time=$(or $(SECONDS),120)
