"""The metrics, and the example of rules for them, as Prometheus's own tool reads them."""

import subprocess

from dq.model.exact_json import to_json
from tests.support.checking import REPOSITORY
from tests.support.on_call import samples
from tests.support.servers import program

NAME = 'a "name"\\ with\na break'


def promtool(*arguments, given=None):
    done = subprocess.run(
        [program("promtool"), *arguments], input=given, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_they_hold_counts_and_no_value_and_each_series_once(sqlite, on_call):
    sqlite.table("id INT PRIMARY KEY, c INT", [(1, 987654), (2, 987654), (3, None)])
    checks = [
        {"not_null": {"name": NAME, "owner": "ann"}},
        {"unique": {"name": NAME, "owner": "ann"}},
        {"expect_column_max_to_be_between": {"max_value": 1}},
    ]
    sqlite.suite({"owner": "bob", "columns": {"c": checks}})
    sqlite.suite("table: t\nchecks: [row_count: 3]", "never_checked")
    on_call.run(None, "db.t")
    text = sqlite.dq("history", "--format", "prometheus").stdout
    promtool("check", "metrics", given=text)
    assert "987654" not in text.replace(".", "")
    bad = [
        (e.labels["check"], e.labels["owner"], e.value) for e in samples(text, "dq_check_bad_rows")
    ]
    assert bad == [(f"c: {NAME}", "ann", 1), (f"c: {NAME} (2)", "ann", 2)]
    assert len(samples(text, "dq_incident_since_timestamp_seconds")) == 3
    checked = samples(text, "dq_table_last_checked_timestamp_seconds")
    assert {e.labels["table"]: bool(e.value) for e in checked} == {
        "t": True,
        "never_checked": False,
    }
    assert (
        'table="t"' not in sqlite.dq("history", "db.never_checked", "--format", "prometheus").stdout
    )


def test_the_example_rules_notice_a_dead_scheduler_and_a_dead_web_server(tmp_path):
    def firing(name, hours, *counts):
        query = f'count(ALERTS{{alertname="{name}",alertstate="firing"}})'
        return {
            "expr": query,
            "eval_time": f"{hours}h",
            "exp_samples": [{"value": n} for n in counts],
        }

    series = {
        'dq_table_last_checked_timestamp_seconds{source="db",table="t"}': "3600x1800",
        "dq_project_faults": "0x1800",
    }
    story = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [
            firing("NotCheckedLately", 25),
            firing("NotCheckedLately", 29, 1),
            firing("NoDataQualityMetrics", 29),
            firing("NoDataQualityMetrics", 31, 1),
        ],
    }
    path = tmp_path / "test.yml"
    rules = str(REPOSITORY / "prometheus/rules.yml")
    path.write_text(to_json({"rule_files": [rules], "tests": [story]}))
    promtool("test", "rules", path)
