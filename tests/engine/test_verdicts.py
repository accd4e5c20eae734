"""Small tables on which a verdict easily goes wrong. The answers are model-labelled."""

import json
from pathlib import Path

import pytest

from dq.model.exact_json import to_json

CASES = json.loads(Path(__file__).with_name("verdicts.json").read_text("utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_the_verdict_is_right(server, case):
    on_mariadb = {"utf8mb4_0900_bin": "utf8mb4_nopad_bin", "c->>'$.a'": "JSON_VALUE(c, '$.a')"}
    text = json.dumps(case)
    for theirs, ours in on_mariadb.items() if server.kind == "mariadb" else ():
        text = text.replace(theirs, ours)
    case = json.loads(text)
    for statement in case["setup"]:
        server.sql(statement)

    table = server.check({"allow_empty": True, "checks": [case["check"]]})

    got = json.loads(to_json(table.checks[0] if table.checks else table))
    assert got["status"] in case["right"].pop("status"), case["why"]
    assert {key: got[key] for key in case["right"]} == case["right"], case["why"]
