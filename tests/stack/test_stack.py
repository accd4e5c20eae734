"""The whole stack, used as a person would. Each test leaves it as it found it."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import psycopg
import pymysql
import pytest
from botocore.exceptions import ClientError

from tests.support.servers import free_port, program, wait_for
from tests.support.stacks import CHECKS, DAG, TABLES, run_id_in

pytestmark = pytest.mark.docker

ROOT_PASSWORDS = ["MYSQL_ROOT_PASSWORD", "POSTGRES_PASSWORD", "MINIO_ROOT_PASSWORD"]


def secrets_of(stack):
    secret = re.compile("PASSWORD|SECRET|FERNET")
    return {name: value for name, value in stack.settings.items() if secret.search(name)}


def test_up_ends_with_a_green_run_that_warns_of_real_faults(stack):
    cities, without_capital = ("4,083", 8) if "sample world" in stack.first_output else ("4,079", 7)
    run_id = run_id_in(stack.first_output)
    assert stack.runs()[run_id] == "success"
    assert cities in stack.first_output
    assert "\\nFROM" not in stack.first_output
    assert re.search(rf"has a capital\s+{without_capital} bad rows", stack.first_output)
    assert f"{stack.url}/plugin/data-quality" in stack.first_output
    assert {stack.tasks(run_id)[task]["state"] for task in CHECKS} == {"success"}


def test_up_names_files_by_their_paths_on_the_host(stack):
    paths = re.findall(r"\S+/index\.html", stack.first_output)
    assert {(stack.folder / path).is_file() for path in paths} == {True}


def test_after_up_every_table_is_checked_and_every_part_of_airflow_is_healthy(stack):
    assert "Not checked yet" not in stack.api.get("/data-quality/").raise_for_status().text
    assert {part["status"] for part in stack.get("/api/v2/monitor/health").values()} == {"healthy"}


def test_the_bucket_and_the_local_site_hold_the_same_pages(stack):
    site = stack.folder / "great_expectations/uncommitted/data_docs/local_site"
    local = {str(path.relative_to(site)) for path in site.rglob("*.html")}
    assert {key for key in stack.pages() if key.endswith(".html")} == local
    assert "index.html" in local
    assert all(any(table in key for key in local) for table in TABLES)


def test_the_hosts_dq_sees_the_stacks_data_and_history(stack):
    dq = Path(sys.executable).with_name("dq")
    assert "countrylanguage" in stack.call(dq, "history", "--run", run_id_in(stack.first_output))
    assert "pass" in stack.call(dq, "check", "world_db.country", "--no-report")


def test_anonymous_requests_get_nothing(stack):
    with httpx.Client(trust_env=False) as anonymous:
        bucket = f"{stack.settings['DQ_S3_ENDPOINT']}/greatexpectations-s3"
        assert anonymous.get(bucket).status_code == 403
        assert anonymous.get(f"{bucket}/index.html").status_code == 403
        for key in ["", *stack.pages()]:
            assert anonymous.get(f"{stack.url}/data-quality/{key}").status_code == 401


def test_every_page_is_served_with_no_script_allowed(stack):
    for key in stack.pages() - {"site.json"}:
        response = stack.api.get(f"/data-quality/{key}").raise_for_status()
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        assert "script-src" not in response.headers["Content-Security-Policy"]
    missing = stack.api.get("/data-quality/no-such-page.html")
    assert (missing.status_code, missing.headers["Content-Type"][:9]) == (404, "text/html")


def test_each_user_reaches_only_what_it_needs(stack):
    settings = stack.settings
    with pytest.raises(ClientError, match="AccessDenied"):
        stack.s3().create_bucket(Bucket="another")
    with pytest.raises(psycopg.OperationalError, match="permission denied"):
        psycopg.connect(settings["DQ_HISTORY_URL"].replace("+psycopg", ""), dbname="airflow")
    login = {"user": "demo_user", "password": settings["WORLD_DB_PASSWORD"]}
    with (
        pymysql.connect(host="127.0.0.1", port=int(settings["MYSQL_PORT"]), **login) as mysql,
        pytest.raises(pymysql.OperationalError, match="DELETE command denied"),
    ):
        mysql.query("DELETE FROM world_x.city WHERE ID = 0")


def test_tasks_get_your_variables_and_no_root_password(stack):
    containers, secrets = stack.containers(), secrets_of(stack)
    environment = containers["airflow-scheduler"].attrs["Config"]["Env"]
    assert "MY_SOURCE_PASSWORD=a$b@c%/d#" in environment
    assert secrets["AIRFLOW_ADMIN_PASSWORD"] not in str(environment)
    for service, container in containers.items():
        if service.startswith("airflow"):
            assert not [name for name in ROOT_PASSWORDS if secrets[name] in str(container.attrs)]


def test_no_process_is_root_or_has_a_capability(stack):
    for service, container in stack.containers().items():
        assert container.attrs["Config"]["User"].partition(":")[0] not in {"", "0", "root"}
        if container.status == "running":
            status = stack.compose("exec", "-T", service, "cat", "/proc/1/status")
            assert re.search(r"Uid:\s+[1-9]", status)
            assert re.search(r"CapBnd:\s+0+\n", status)
            assert re.search(r"NoNewPrivs:\s+1", status)


def test_no_secret_is_in_a_log_a_page_an_xcom_or_the_image(stack):
    run_id = run_id_in(stack.first_output)
    image = stack.containers()["airflow-scheduler"].image
    seen = [stack.first_output, stack.compose("logs"), image.attrs, image.history()]
    for task in stack.tasks(run_id):
        address = f"{DAG}/dagRuns/{run_id}/taskInstances/{task}"
        xcoms = stack.get(f"{address}/xcomEntries")["xcom_entries"]
        seen += [stack.get(f"{address}/xcomEntries/{xcom['key']}") for xcom in xcoms]
        seen += [stack.get(address)["rendered_fields"], stack.log(run_id, task)]
    site = stack.folder / "great_expectations/uncommitted/data_docs/local_site"
    seen += [page.read_text() for page in site.rglob("*.html")]
    seen += [stack.get(f"{DAG}/details"), stack.api.get("/api/v2/config").text]
    found = [name for name, value in secrets_of(stack).items() if value in str(seen)]
    assert not found

    patterns = "\n".join(secrets_of(stack).values())
    search = ["grep", "-rlF", "-f", "-", "/opt", "/tmp", "--exclude-dir=site-packages"]
    assert (
        stack.call("docker", "run", "--rm", "-i", image.id, *search, typed=patterns, ok=False) == ""
    )


def test_a_new_suite_is_in_the_very_next_run_even_if_broken(stack):
    with stack.suite("new", "columns:\n  ID:\n    - uniqe\n"):
        run_id = run_id_in(stack.make("run", ok=False))
        assert "new.yml:3" in stack.log(run_id, "task_world_db_new_checkpoint")
        assert {stack.tasks(run_id)[task]["state"] for task in CHECKS} == {"success"}
    assert stack.api.get(f"{DAG}/tasks/task_world_db_new_checkpoint").status_code == 404


def test_messages_name_files_by_their_paths_on_the_host(stack):
    with stack.suite("misspelt", "columns:\n  ID:\n    - uniqe\n") as suite:
        said = stack.make("run", ok=False)
        messages = [
            said,
            stack.log(run_id_in(said), "task_world_db_misspelt_checkpoint"),
            stack.log(run_id_in(said), "alert"),
            stack.api.get("/data-quality/tables/world_db/misspelt/index.html").text,
            stack.compose("run", "--rm", "dq", "lint", ok=False),
        ]
    for message in messages:
        paths = set(re.findall(r"[\w/]*/misspelt\.yml", message))
        assert {stack.folder / path for path in paths} == {suite}


@pytest.mark.parametrize(
    "dates",
    [
        {"logical_date": "2999-01-01T00:00:00Z"},
        {"logical_date": None, "run_after": "2999-01-01T00:00:00Z"},
    ],
)
def test_a_run_for_the_future_is_refused_and_holds_up_no_other(stack, dates):
    refusal = stack.api.post(f"{DAG}/dagRuns", json={"dag_run_id": "future", **dates})
    # A run that was made after all would hold up the other tests.
    left = stack.api.patch(f"{DAG}/dagRuns/future", json={"state": "failed"})
    assert (refusal.status_code, left.status_code) == (400, 404)
    assert "2999-01-01 00:00 UTC, which is in the future" in refusal.json()["detail"]


def test_up_refuses_a_world_x_that_is_not_the_one_loaded(stack, tmp_path):
    (tmp_path / "other.sql").write_text("CREATE TABLE city (ID int);")
    said = stack.make("up", ok=False, WORLD_X=str(tmp_path / "other.sql"))
    assert "seeded from something other than WORLD_X" in said


def test_prometheus_scrapes_with_its_secret_and_the_example_rules_load(stack, tmp_path):
    with httpx.Client(trust_env=False) as client:
        for headers in ({}, {"Authorization": "Bearer wrong"}, stack.api.headers):
            assert (
                client.get(f"{stack.url}/data-quality/metrics", headers=headers).status_code == 401
            )
    folder = shutil.copytree(stack.folder / "prometheus", tmp_path / "prometheus")
    (folder / "secret").write_text(stack.settings["DQ_METRICS_SECRET"])
    config, here = folder / "prometheus.yml", f"127.0.0.1:{free_port()}"
    text = config.read_text().replace("8080", stack.settings["AIRFLOW_PORT"])
    config.write_text(text.replace("1m", "5s").replace("30s", "5s"))
    command = [program("prometheus"), f"--config.file={config}", f"--web.listen-address={here}"]
    command.append(f"--storage.tsdb.path={tmp_path / 'data'}")
    with (
        subprocess.Popen(command, stderr=subprocess.DEVNULL) as prometheus,
        httpx.Client(base_url=f"http://{here}/api/v1", trust_env=False) as api,
    ):
        try:
            query = {"query": 'dq_check_bad_rows{table="country",check=~".*has a capital"}'}
            (bad,) = wait_for(lambda: api.get("/query", params=query).json()["data"]["result"])
            (group,) = api.get("/rules").json()["data"]["groups"]
        finally:
            prometheus.terminate()
    assert bad["value"][1] in {"7", "8"}
    assert "NotCheckedLately" in [rule["name"] for rule in group["rules"]]
