"""What a source's actions are given, and what becomes of a run when one fails."""

import json
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import great_expectations as gx
import pytest
from great_expectations.checkpoint import ValidationAction

from dq.history import HistoryStore
from tests.support.checking import REPOSITORY
from tests.support.loading import load
from tests.support.servers import free_port

SEEN = []
REMEMBER = {"type": "remember"}


class Remember(ValidationAction):
    type: str = "remember"

    def run(self, checkpoint_result, action_context=None):
        SEEN.append(checkpoint_result)
        return {}


@pytest.fixture
def seen():
    SEEN.clear()
    return SEEN


@pytest.fixture
def webhook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append((self.path, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.status = [], 200
        server.url = f"http://127.0.0.1:{server.server_port}/hooks/hush$hush"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def only_validation(seen):
    (outcome,) = seen
    (validation,) = outcome.run_results.values()
    return validation


def test_the_table_is_read_while_the_checkpoint_runs(sqlite, monkeypatch):
    run = gx.Checkpoint.run

    def after_an_insert(*arguments, **named):
        sqlite.sql("INSERT INTO t VALUES (4, NULL)")
        return run(*arguments, **named)

    monkeypatch.setattr(gx.Checkpoint, "run", after_an_insert)
    assert sqlite.one("not_null").unexpected_count == 2


def test_an_action_gets_the_figures_that_stock_gx_gives(sqlite, seen):
    expectations = [
        gx.expectations.ExpectColumnValuesToBeInSet(column="c", value_set=["NO"]),
        gx.expectations.ExpectColumnMaxToBeBetween(column="id", max_value=3),
    ]
    source = gx.get_context(mode="ephemeral").data_sources.add_sqlite(
        "db", connection_string=sqlite.url
    )
    batch = source.add_table_asset("t", table_name="t").add_batch_definition_whole_table("all")
    stock = batch.get_batch().validate(gx.ExpectationSuite("t", expectations))

    sqlite.source(actions=[REMEMBER])
    sqlite.check({"checks": [{e.expectation_type: e.configuration.kwargs} for e in expectations]})

    ours = only_validation(seen)
    assert (ours.success, ours.statistics, ours.asset_name) == (False, stock.statistics, "t")
    for mine, theirs in zip(ours.results, stock.results, strict=True):
        theirs.result.pop("partial_unexpected_counts", None)
        assert (mine.result, mine.exception_info) == (theirs.result, theirs.exception_info)
    assert json.loads(str(ours))["results"][0]["result"]["partial_unexpected_list"] == ["00501"]


def test_an_action_sees_no_sensitive_value(sqlite, seen):
    sqlite.source(actions=[REMEMBER])
    sqlite.check("""
        sensitive: c
        columns:
          c:
            - in_set: [x]
            - expect_column_distinct_values_to_be_in_set: {value_set: [x]}
        checks:
          - sql: SELECT * FROM {batch}
    """)
    validation = only_validation(seen)
    assert validation.results[0].result["unexpected_count"] == 2
    assert "00501" not in f"{validation}{seen[0].describe()}{validation.table_result}"


@pytest.mark.parametrize("suite", ["{table: gone, checks: [not_null: c]}", "checks: [nonsense]"])
def test_actions_hear_of_a_table_that_could_not_be_checked(sqlite, seen, suite):
    sqlite.source(actions=[REMEMBER])
    result = sqlite.check(suite)
    validation = only_validation(seen)
    assert (seen[0].success, validation.get_max_severity_failure()) == (False, "critical")
    assert validation.results[0].exception_info["exception_message"] == result.error


def test_gx_posts_to_slack_with_an_address_from_the_environment(sqlite, webhook, monkeypatch):
    monkeypatch.setenv("HOOK", webhook.url)
    sqlite.source(actions=[{"type": "slack", "slack_webhook": "${HOOK}", "notify_on": "failure"}])
    assert sqlite.check("checks: [not_null: id]").status == "pass"
    assert sqlite.check("checks: [not_null: c]").status == "fail"
    ((path, body),) = webhook.posts
    assert path == "/hooks/hush$hush"
    assert b"db_t_checkpoint" in body


@pytest.mark.parametrize("kind", ["slack", "microsoft"])
def test_a_message_that_gx_could_not_deliver_is_an_error(sqlite, webhook, kind, capfd):
    webhook.status = 500
    key = {"slack": "slack_webhook", "microsoft": "teams_webhook"}[kind]
    sqlite.source(actions=[{"type": kind, key: webhook.url}])
    result = sqlite.check("checks: [not_null: id]")
    assert [check.status for check in result.checks] == ["pass", "error"]
    assert "500" in result.checks[1].error_detail
    assert "hush" not in f"{result}{capfd.readouterr()}"


def test_an_action_that_hangs_is_given_up(sqlite, seen):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        slack = {"type": "slack", "slack_webhook": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        sqlite.source(timeout="1s", actions=[slack, REMEMBER])
        result = sqlite.check("checks: [not_null: id]")
    assert "`timeout`" in result.checks[1].error
    assert len(seen) == 1


def test_a_failing_action_loses_no_result_stops_no_other_and_tells_no_secret(sqlite):
    shutil.copytree(REPOSITORY / "great_expectations/plugins", sqlite.root / "plugins")
    sqlite.write(
        "plugins/call.py",
        """
        import requests
        from great_expectations.checkpoint import ValidationAction

        class Call(ValidationAction):
            type: str = "call"
            url: str

            def run(self, checkpoint_result, action_context=None):
                print("calling", self.url)
                requests.post(self.url)
        """,
    )
    sqlite.source(
        actions=[{"type": "call", "url": "${HOOK}"}, {"type": "append_to_file", "path": "log"}]
    )
    sqlite.suite("checks: [not_null: c]")

    done = sqlite.dq("check", HOOK=f"http://127.0.0.1:{free_port()}/hooks/hushhush")

    assert done.returncode == 2
    assert "action call\n     could not be run: it raised ConnectionError" in done.stdout
    assert json.loads((sqlite.root / "log").read_text())["unsuccessful_expectations"] == 1
    with HistoryStore(sqlite.settings).open() as history:
        (result,) = history.results()
    assert [check.status for check in result.checks] == ["fail", "error"]
    pages = "".join(page.read_text() for page in sqlite.settings.site_dir.rglob("*.html"))
    assert "action call" in pages
    assert "hushhush" not in f"{done.stdout}{done.stderr}{pages}{result}"


def test_the_audit_of_a_load_runs_no_action(sqlite, seen):
    sqlite.source(actions=[REMEMBER])
    sqlite.suite("checks: [not_null: c]")
    assert load(sqlite, "id,c\n1,x\n2,\n3,z\n").result.status == "fail"
    assert not seen


def test_lint_finds_wrong_actions_and_needs_no_variable(sqlite):
    sqlite.suite("checks: [not_null: c]")
    sqlite.write(
        "sources.yml",
        """\
        db:
          url: sqlite://
          actions:
            - {type: slak}
            - {type: slack, slack_webhok: x}
            - {type: slack}
            - {type: slack, slack_webhook: "${UNSET}", notify_on: "${UNSET}"}
        """,
    )
    faults = [line.partition("sources.yml:")[2] for line in sqlite.dq("lint").stdout.splitlines()]
    assert faults == [
        "4: no action has the `type` 'slak'; did you mean 'slack'?",
        "5: unknown argument 'slack_webhok'; did you mean 'slack_webhook'?",
        "6: Please provide either slack_webhook or slack_token and slack_channel",
    ]
