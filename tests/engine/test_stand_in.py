from functools import partial

from dq.db.preview import StandIn
from dq.engine.selection.loaded_rows import LoadedRows


def test_every_mention_of_the_table_reads_its_stand_in(db):
    columns = "id INT PRIMARY KEY, boss INT"
    db.table(columns, [(1, None), (9, 1)])
    db.table(columns, [(1, None), (2, 9), (3, 2)], name="staged")
    last = "t.id = (SELECT MAX(id) FROM t)"
    db.suite(
        {
            "checks": [
                {"references": {"column": "boss", "to": "t.id"}},
                {"between": {"column": "id", "min_value": 5, "where": last}},
                {"unique": {"column": "boss", "where": "id IN (SELECT id FROM t)"}},
                {"sql": {"name": "named", "query": "SELECT * FROM t"}},
                {
                    "sql": {
                        "name": "batch",
                        "query": "WITH b AS (SELECT * FROM {batch}) SELECT * FROM b",
                    }
                },
                {"sql": {"name": "where", "query": "SELECT * FROM {batch}", "where": last}},
            ]
        }
    )
    runner, rows = db.runner(), partial(LoadedRows, "t", StandIn("staged"))
    result = runner.audit(runner.finder("db").named("t"), runner.source("db"), rows).result
    assert (result.table, result.row_count) == ("t", 3)
    assert [check.error or check.unexpected_count for check in result.checks] == [1, 1, 0, 3, 3, 1]
    assert result.checks[2].checked_count == 2
    assert not [check for check in result.checks if check.query]
