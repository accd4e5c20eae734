"""For tests that break something while a run is under way, and then look for damage."""

import re
import subprocess
from contextlib import contextmanager, suppress

import psycopg

from tests.support.servers import wait_for
from tests.support.stacks import CHECKS, CITY, TABLES, run_id_in

WAITING = """
    SELECT COUNT(*) FROM performance_schema.processlist
    WHERE user = 'demo_user' AND state LIKE 'Waiting for table%'"""


@contextmanager
def checking_city(stack):
    """Starts a run, and holds its check of `city` in mid-query until the block ends."""
    with subprocess.Popen(
        ["scripts/mysql", "--unbuffered"],
        cwd=stack.folder,
        env=stack.environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as session:
        print("LOCK TABLES city WRITE; SELECT 'locked';", file=session.stdin, flush=True)
        assert session.stdout.readline() == "locked\n"
        run_id = stack.trigger()
        wait_for(lambda: stack.tasks(run_id)[CITY]["state"] == "running")
        wait_for(lambda: int(stack.call("scripts/mysql", typed=WAITING)))
        yield run_id
        with suppress(BrokenPipeError):
            session.stdin.close()


def tries(stack):
    """Each stored result's run, table and status, the oldest first."""
    with psycopg.connect(stack.settings["DQ_HISTORY_URL"].replace("+psycopg", "")) as history:
        return history.execute(
            "SELECT run_id, suite, status FROM results ORDER BY revision"
        ).fetchall()


def results(stack):
    """The status of each run's last result for each table."""
    return {(run_id, suite): status for run_id, suite, status in tries(stack)}


def assert_only_checked_tables_are_green(stack, run_id):
    tasks, stored = stack.tasks(run_id), results(stack)
    for task, table in zip(CHECKS, TABLES, strict=True):
        if tasks[task]["state"] == "success":
            assert stored[run_id, table] in {"pass", "warn"}


def results_in_bucket(stack):
    s3, keys = stack.s3(), (key for key in stack.pages() if "/runs-" in key)
    pages = (s3.get_object(Bucket="greatexpectations-s3", Key=key)["Body"].read() for key in keys)
    return sum(page.count(b'<section class="result"') for page in pages)


def assert_pages_are_whole(stack):
    s3 = stack.s3()
    for key in stack.pages():
        if key.endswith(".html"):
            page = s3.get_object(Bucket="greatexpectations-s3", Key=key)["Body"].read()
            assert page.rstrip().endswith(b"</html>"), key


@contextmanager
def surviving(stack):
    """Plants bad rows in `city`, so that a green run would be a lie.

    The block breaks something, and gives the run that it hit to the function that this yields.
    """
    pages, stored, hit = stack.pages(), results(stack), []
    with stack.bad_rows():
        yield hit.append
        (run_id,) = hit
        assert stack.wait(run_id) == "failed"
    assert stack.tasks(run_id)[CITY]["state"] == "failed"
    assert_only_checked_tables_are_green(stack, run_id)
    attempts = range(1, stack.tasks(run_id)["alert"]["try_number"] + 1)
    told = "".join(stack.log(run_id, "alert", attempt) for attempt in attempts)
    assert "Failing: world_db.city" in told or "Could not check: world_db.city" in told

    next_run = run_id_in(stack.make("run"))
    # A table that went unchecked has not recovered while it has warnings.
    assert re.search("(Recovered|Checked again): world_db.city", stack.log(next_run, "alert"))
    assert_only_checked_tables_are_green(stack, next_run)
    assert results(stack).items() > stored.items()
    assert results(stack)[run_id, "city"] in {"fail", "error"}
    assert stack.pages() >= pages
    assert results_in_bucket(stack) == len(tries(stack))
    assert_pages_are_whole(stack)
