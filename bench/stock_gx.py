"""What `dq check --format json` does, on unmodified GX."""

import json
from pathlib import Path

import great_expectations as gx
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

url = json.loads(Path("sources.yml").read_text())["bench"]["url"]
written = json.loads(Path("expectations/bench/orders.yml").read_text())["checks"]
source = gx.get_context(mode="ephemeral").data_sources.add_sql("bench", connection_string=url)
batch = source.add_table_asset("orders", table_name="orders").add_batch_definition_whole_table(
    "all"
)
expectations = [
    ExpectationConfiguration(kind, arguments, meta={"name": arguments.pop("name")})
    for check in written
    for kind, arguments in check.items()
]
results = batch.get_batch().validate(gx.ExpectationSuite("orders", expectations)).results
checks = [
    {
        "name": result.expectation_config.meta["name"],
        "status": "pass" if result.success else "fail",
        **result.to_json_dict()["result"],
    }
    for result in results
]
print(json.dumps({"tables": [{"checks": checks}]}))
