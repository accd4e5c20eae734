"""Writes .env, with a random value for each secret that is blank, and .env.containers.

It changes no secret that is set. scripts/write-env runs it, and says what only the host knows.
"""

import base64
import os
import re
import secrets
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

from dq.model.errors import DqError
from dq.privacy.digests import secret_path
from scripts.choose_services import choose_services, containers_file
from scripts.env_editor import EnvEditor, write_whole

# The server that keeps a secret in its volume, and so would refuse a new one.
KEPT_BY = {
    "AIRFLOW_ADMIN_PASSWORD": "postgres",
    "AIRFLOW_DB_PASSWORD": "postgres",
    "AIRFLOW_FERNET_KEY": "postgres",
    "HISTORY_DB_PASSWORD": "postgres",
    "POSTGRES_PASSWORD": "postgres",
    "MINIO_ROOT_PASSWORD": "minio",
    "MYSQL_ROOT_PASSWORD": "mysql",
    "SHOP_LOADER_PASSWORD": "mysql",
    "WORLD_DB_PASSWORD": "mysql",
}
# A server of your own, in place of one of these, has the keys and passwords that it has.
LOGIN_TO = {
    "AIRFLOW_DB_PASSWORD": "postgres",
    "HISTORY_DB_PASSWORD": "postgres",
    "DQ_S3_SECRET_KEY": "minio",
    "WORLD_DB_PASSWORD": "mysql",
}
ANY_CHARACTERS = {
    "AIRFLOW_ADMIN_PASSWORD",
    "AIRFLOW_API_SECRET",
    "AIRFLOW_JWT_SECRET",
    "DQ_DIGEST_SECRET",
    "DQ_METRICS_SECRET",
}
PLACEHOLDER = re.compile("(?i)change.?(me|this|it)|passw|secret|example|placeholder|minioadmin")


def write_env(
    folder: Path, environment: Mapping[str, str], uid: int, project: str, volumes: Collection[str]
) -> None:
    example = EnvEditor(folder / ".env.example", environment)
    env = EnvEditor(folder / ".env", environment) if (folder / ".env").exists() else example
    names = [
        name
        for name, value in example.written.items()
        if name.endswith(("_PASSWORD", "_SECRET", "_KEY")) and not value
    ]
    blank = [name for name in names if not env.written.get(name)]
    for name in blank:
        if name in KEPT_BY and f"{project}_{KEPT_BY[name]}-data" in volumes:
            raise DqError(
                f"The volumes of the Compose project '{project}' exist, but .env lacks the secrets "
                f"that open them, such as {name}. Restore .env, or run 'make reset' to delete the "
                "data and start anew. If they belong to another checkout, set COMPOSE_PROJECT_NAME."
            )

    profiles = choose_services(env)
    if not env.written.get("AIRFLOW_UID"):
        env.put("AIRFLOW_UID", uid or 50000)
    # Left blank, this one stands for AWS's credential chain.
    made = [name for name in blank if name != "DQ_S3_SECRET_KEY" or "minio" in profiles]
    for name in made:
        env.put(name, _new_secret(name, folder))
    for name in names:
        if name not in LOGIN_TO or LOGIN_TO[name] in profiles:
            _check_secret(name, env.setting(name))

    for_containers = containers_file(env)
    write_whole(folder / ".env", env.text)
    write_whole(folder / ".env.containers", for_containers)
    if made:
        print("Wrote new secrets to .env.", file=sys.stderr)


def _new_secret(name: str, folder: Path) -> str:
    # Rows may have been accepted with the one that `dq` made on the host.
    if name == "DQ_DIGEST_SECRET" and (made := secret_path(folder / "great_expectations")).exists():
        return made.read_text().strip()
    if name == "AIRFLOW_FERNET_KEY":
        return base64.urlsafe_b64encode(os.urandom(32)).decode()
    # Hex needs no escaping in a URL or in SQL. MinIO takes 40 characters at most.
    return secrets.token_hex(32 if name == "AIRFLOW_JWT_SECRET" else 20)


def _check_secret(name: str, value: str) -> None:
    if len(value) < 12 or len(set(value)) < 6 or PLACEHOLDER.search(value):
        raise DqError(
            f"{name} is too short, or a placeholder. Give it 12 random characters or more, "
            "or leave it blank in .env to have it made."
        )
    if name == "AIRFLOW_FERNET_KEY":
        if not re.fullmatch("([A-Za-z0-9_-]{43}=,?)+", value):
            raise DqError(f"{name} is not a Fernet key. Leave it blank in .env to have one made.")
    elif name not in ANY_CHARACTERS and not re.fullmatch("[A-Za-z0-9._~-]+", value):
        raise DqError(f"{name} goes into URLs and SQL, so keep it to letters, digits and . _ ~ -")


if __name__ == "__main__":
    uid, project, volumes = sys.argv[1:]
    lines = sys.stdin.buffer.read().decode(errors="replace").splitlines()
    hosts_environment = dict(line.split("=", 1) for line in lines if "=" in line)
    try:
        write_env(Path(), hosts_environment, int(uid), project, volumes.split())
    except (DqError, OSError) as error:
        sys.exit(f"Error: {error}")
