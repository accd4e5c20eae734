from functools import partial

from dq.db.preview import Preview
from dq.db.stand_in import StandIn
from dq.engine.kinds import KINDS
from dq.model.results import Run
from dq.project.folder import Project
from dq.project.suites import read_suite
from dq.run import run_suite
from tests.support.checking import DAY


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
    project = Project.read(db.root)
    suite, run = read_suite(project.suites[0], DAY, KINDS), Run.by_hand(DAY)
    result = run_suite(
        db.settings,
        project.sources["db"],
        suite,
        run,
        partial(Preview, table="t", stand_in=StandIn("staged")),
    )
    assert (result.table, result.row_count) == ("t", 3)
    assert [check.error or check.unexpected_count for check in result.checks] == [1, 1, 0, 3, 3, 1]
    assert result.checks[2].checked_count == 2
    assert not [check for check in result.checks if check.query]
