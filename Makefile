# What follows NAME= on the command line is text. Make would expand each $ in it, and run $(shell).
GIVEN := $(foreach name,$(.VARIABLES),$(if $(findstring command line,$(origin $(name))),$(name)))
$(foreach name,$(GIVEN),$(eval override $(name) := $$(value $(name)))$(eval export $(name)))

PYTHON ?= python3
export PYTHON

BIN := .venv/bin
RUNTIME := .venv/runtime.installed
DEV := .venv/dev.installed

.PHONY: help up run profile accept rename alert-test logs down backup restore reset
.PHONY: test test-quick test-faults lint bench bench-stack lock

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

# The stack. These need Docker, and no Python.

up: ## Build and start the stack, and run the checks once; WORKERS=3 adds workers
	@scripts/up

run: ## Run the first source's DAG, or SOURCE=... or DAG=..., and print the results
	@scripts/run

profile: ## Write suites for the tables of SOURCE=..., or UPDATE=1 them, and run them
	@scripts/profile

accept: ## Accept the bad rows of TABLE=..., or of its CHECK=..., for a REASON=...
	@scripts/accept

rename: ## After a migration, carry checks and history FROM=source.table.column TO=...
	@scripts/rename

alert-test: ## Send a trial alert on every route
	@docker compose exec -T airflow-scheduler python -m dq.airflow.alerts

logs: ## Follow the logs
	docker compose logs --follow --tail 100

down: ## Stop the stack, and keep its data
	@scripts/down

backup: ## Write the stack's data and secrets to a file in backups/
	@scripts/backup

restore: ## Bring them back from BACKUP=..., into empty volumes
	@scripts/restore

reset: ## Delete the stack's data, after asking
	@scripts/reset

-include examples.mk

# Development. These need Python.

test: lint ## Lint, check types and run the tests
	$(BIN)/pytest --numprocesses 3 --dist loadgroup

test-quick: lint ## The same, without the tests that start a container
	$(BIN)/pytest --numprocesses 3 --dist loadgroup -m "not docker"

test-faults: $(DEV) ## The slow tests: killed services, workers, outside services, backups
	$(BIN)/pytest -m faults

lint: $(DEV) ## Lint and check types
	@scripts/lint

bench: $(DEV) ## Time dq beside stock GX and hand-written SQL
	$(BIN)/python -m bench

bench-stack: $(DEV) ## Measure a run of 200 tables in the stack, and the stack's memory
	$(BIN)/python -m bench.stack

lock: ## Pin the Python packages anew (needs uv); UPGRADE=1 takes the newest
	scripts/lock $${UPGRADE:+--upgrade}

.venv/%.installed: requirements/%.txt pyproject.toml
	@scripts/install $<
	@touch $@
