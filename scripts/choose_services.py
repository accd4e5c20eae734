"""Works out from .env which services run, and the settings that differ inside a container."""

import json
import re
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from dq.model.errors import DqError
from scripts.env_editor import EnvEditor

SERVERS = {"MYSQL_PORT": "mysql:3306", "POSTGRES_PORT": "postgres:5432", "MINIO_PORT": "minio:9000"}
# An address may be one part of a value, as in a connection's JSON.
HOST = re.compile(r"""(?:(?<=@)|(?<=//))(?P<host>[\w.-]+)(?::(?P<port>\d+))?(?=[/?#,"'\s]|$)""")


def choose_services(env: EnvEditor) -> set[str]:
    """Notes the Compose profiles that are on in `env`, and returns them."""
    hosts = {found["host"] for value in _addresses(env).values() for found in HOST.finditer(value)}
    profiles = hosts & {server.partition(":")[0] for server in SERVERS.values()}
    if workers := _number(env, "WORKERS", least=0):
        profiles.add("workers")
    if days := env.written.get("DQ_RETENTION_DAYS"):
        if not days.isdecimal() or not int(days):
            raise DqError(f"DQ_RETENTION_DAYS must be a whole number above 0, and is '{days}'.")
        profiles.add("retention")
    env.put("WORKERS", workers)
    env.put("COMPOSE_PROFILES", ",".join(sorted(profiles)))
    return profiles


def containers_file(env: EnvEditor) -> str:
    """The text of .env.containers."""
    public = env.setting("DQ_AIRFLOW_URL")
    if not re.match("https?://[^/]", public):
        raise DqError("DQ_AIRFLOW_URL must start with http:// or https://.")
    api = f"http://airflow-webserver:8080{urlsplit(public).path.rstrip('/')}/execution/"
    workers = _number(env, "WORKERS", least=0)
    parallelism = _number(env, "AIRFLOW_PARALLELISM", least=1)
    settings = _addresses(env) | {
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": api,
        "AIRFLOW__CORE__PARALLELISM": str(parallelism * max(workers, 1)),
    }
    if workers:
        settings |= _for_workers(env, parallelism)
    lines = (f"{name}={_quoted(value)}\n" for name, value in settings.items())
    return "# Written by 'make up' from .env. Edit that file, not this one.\n" + "".join(lines)


def _for_workers(env: EnvEditor, parallelism: int) -> dict[str, str]:
    if not (bucket := env.setting("DQ_S3_BUCKET")):
        raise DqError("Workers keep the report in S3, so set DQ_S3_BUCKET.")
    logs = PurePosixPath(bucket, env.setting("DQ_S3_PREFIX").strip("/"), "task-logs")
    log_folder = "AIRFLOW__LOGGING__REMOTE_BASE_LOG_FOLDER"
    connection = {
        "conn_type": "aws",
        "login": env.setting("DQ_S3_ACCESS_KEY"),
        "password": env.setting("DQ_S3_SECRET_KEY"),
        "extra": {
            "endpoint_url": _addresses(env).get("DQ_S3_ENDPOINT"),
            "region_name": env.setting("DQ_S3_REGION") or None,
        },
    }
    return {
        "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
        "AIRFLOW__CELERY__BROKER_URL": f"redis://:{env.setting('VALKEY_PASSWORD')}@valkey:6379/0",
        "AIRFLOW__CELERY__WORKER_CONCURRENCY": str(parallelism),
        "AIRFLOW__LOGGING__REMOTE_LOGGING": "true",
        log_folder: env.setting(log_folder) or f"s3://{logs}",
        "AIRFLOW__LOGGING__REMOTE_LOG_CONN_ID": "task_logs",
        "AIRFLOW__LOGGING__DELETE_LOCAL_LOGS": "true",
        "AIRFLOW_CONN_TASK_LOGS": json.dumps(connection),
        "DQ_LOCAL_SITE": "false",
        # A site that `dq` writes on the host is not theirs to keep clean, and they could not.
        "DQ_SITE_DIR": "/nonexistent/site",
    }


def _addresses(env: EnvEditor) -> dict[str, str]:
    """As a container needs them: what the host finds at localhost is a service, or the host."""
    server_at = {env.setting(name): server for name, server in SERVERS.items()}

    def inside(found: re.Match[str]) -> str:
        if found["host"] not in {"127.0.0.1", "localhost"}:
            return found[0]
        on_host = found[0].replace(found["host"], "host.docker.internal")
        return server_at.get(found["port"], on_host)

    return {
        name: HOST.sub(inside, value)
        for name, value in env.written.items()
        if "://" in value and name != "DQ_AIRFLOW_URL"
    }


def _number(env: EnvEditor, name: str, *, least: int) -> int:
    value = env.setting(name) or str(least)
    if not value.isdecimal() or not least <= int(value) <= 99:
        raise DqError(f"{name} must be a whole number from {least} to 99, and is '{value}'.")
    return int(value)


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False).replace("$", "$$")
