DAG ?= great_expectations_dag
PYTHON ?= python3
export DAG PYTHON

BIN := .venv/bin
RUNTIME := .venv/runtime.installed
DEV := .venv/dev.installed

.PHONY: help up run break heal alert-test logs down reset demo test test-quick lint bench lock

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-11s %s\n", $$1, $$2}' Makefile

up: ## Build and start the stack, and run the checks once
	@scripts/up

run: ## Trigger great_expectations_dag, or DAG=..., and print its results
	@scripts/run "$$DAG"

break: ## Plant three bad rows in world_x
	@scripts/mysql <scripts/break.sql

heal: ## Take the bad rows out
	@scripts/mysql <scripts/heal.sql

alert-test: ## Send a trial alert on every route
	@docker compose exec -T airflow-scheduler python -m dq.airflow.alerts

logs: ## Follow the logs
	docker compose logs --follow --tail 100

down: ## Stop the stack, and keep its data
	docker compose down

reset: ## Delete the stack's data, after asking
	@scripts/reset

demo: $(RUNTIME) ## Run the DAG on SQLite, with no Docker
	@$(BIN)/python scripts/demo.py

test: lint ## Lint, check types and run every test
	$(BIN)/pytest

test-quick: lint ## The same, without the tests that start a container
	$(BIN)/pytest -m "not docker"

lint: $(DEV) ## Lint and check types
	@scripts/lint

bench: $(DEV) ## Time dq beside stock GX and hand-written SQL
	.venv/bin/python -m bench

lock: ## Pin the Python packages anew (needs uv); UPGRADE=1 takes the newest
	scripts/lock $(if $(UPGRADE),--upgrade)

.venv/%.installed: requirements/%.txt pyproject.toml
	@scripts/install $<
	@touch $@
