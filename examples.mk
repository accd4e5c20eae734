# The targets that go with the example data.

.PHONY: demo break heal remove-examples

demo: $(RUNTIME) ## Run the example DAG on SQLite, with Python and no Docker
	@$(BIN)/python scripts/demo.py

break: ## Plant three bad rows in world_x
	@scripts/mysql <scripts/break.sql

heal: ## Take the bad rows out
	@scripts/mysql <scripts/heal.sql

remove-examples: ## Remove the example data, suites and DAGs, after asking
	@scripts/remove-examples
