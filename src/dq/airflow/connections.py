"""Turns the Airflow connection that a source names into its address."""

import json
from typing import Any, TypeVar

from airflow.sdk import Connection, get_current_context
from airflow.sdk.exceptions import AirflowNotFoundException
from sqlalchemy import URL

from dq.db.errors import ConnectionLost
from dq.model.errors import DqError
from dq.project.sources import Login, Source

AnyLogin = TypeVar("AnyLogin", bound=Login)

_MYSQL_TLS_FILES = ("ca", "capath", "cert", "key")
_MYSQL_TLS_MODES = ("DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY")


def resolved(source: Source) -> Source:
    """The source with a `url` in place of each `conn_id`, so that it connects without Airflow."""
    loader = source.loader and _with_url(source.loader, source.name)
    return _with_url(source, source.name).model_copy(update={"loader": loader})


def resolved_or_lost(source: Source) -> Source:
    """A failure is retried, since a secrets backend may come back."""
    try:
        return resolved(source)
    except DqError as error:
        raise ConnectionLost(str(error)) from None


def _with_url(login: AnyLogin, source: str) -> AnyLogin:
    if login.conn_id is None:
        return login
    try:
        url = _url(_find(login.conn_id)).render_as_string(hide_password=False)
        return login.model_copy(update={"url": url, "conn_id": None})
    except AirflowNotFoundException:
        cause = "Airflow has no such connection, or its secrets backend did not answer"
    except DqError as error:
        cause = str(error)
    raise DqError(f"the conn_id {login.conn_id!r} of source {source}: {cause}")


def _find(conn_id: str) -> Any:
    try:
        get_current_context()
    except RuntimeError:
        # Outside a task, the SDK would not look in Airflow's own database.
        from airflow.models import Connection as StoredConnection

        return StoredConnection.get_connection_from_secrets(conn_id)
    return Connection.get(conn_id)


def _url(connection: Any) -> URL:
    try:
        # Not `extra_dejson`, which takes a broken extra for an empty one, and so would drop TLS.
        extra = dict(json.loads(connection.extra or "{}"))
    except (TypeError, ValueError):
        raise DqError("its extra is not a JSON object") from None
    if extra.get("iam"):
        raise DqError("a login by AWS IAM is not supported")
    match str(connection.conn_type).partition("+")[0]:
        case "sqlite":
            return URL.create("sqlite", database=connection.host or connection.schema)
        case "mysql" | "mariadb":
            driver, query = "mysql", _mysql_tls(extra)
            query |= {key: extra[key] for key in extra.keys() & {"unix_socket"}}
        case "postgres" | "postgresql":
            driver = "postgresql"
            query = {key: str(extra[key]) for key in extra if key.startswith("ssl")}
        case other:
            raise DqError(f"its type is {other}, not mysql, postgres or sqlite; use `url` instead")
    login, password = connection.login or None, connection.password or None
    host, database = connection.host or None, connection.schema or None
    return URL.create(driver, login, password, host, connection.port, database, query)


def _mysql_tls(extra: dict[str, Any]) -> dict[str, str]:
    """From either spelling that the MySQL provider takes: `ssl: {ca: ...}` or `ssl_ca: ...`."""
    tls = {key.removeprefix("ssl_"): extra[key] for key in extra if key.startswith("ssl_")}
    try:
        nested = extra.get("ssl") or {}
        tls |= json.loads(nested) if isinstance(nested, str) else nested
    except (TypeError, ValueError):
        raise DqError('its extra `ssl` must look like {"ca": "/path/to/ca.pem"}') from None
    if not tls:
        return {}

    def flag(key: str, default: bool = False) -> bool:
        return str(tls.pop(key, default)).lower() in {"true", "1"}

    files = {f"ssl_{key}": str(tls.pop(key)) for key in _MYSQL_TLS_FILES if key in tls}
    has_authority = bool(files.keys() & {"ssl_ca", "ssl_capath"})
    mode = str(tls.pop("mode", "")).upper()
    disabled, verify = flag("disabled"), flag("verify_cert") or mode.startswith("VERIFY")
    by_default = mode == "VERIFY_IDENTITY" or (has_authority and not mode)
    check_hostname = flag("verify_identity", flag("check_hostname", by_default))
    # A setting that is passed over might be the one that protects the password.
    if tls:
        raise DqError(f"its TLS setting {next(iter(tls))!r} is not supported")
    if mode and mode not in _MYSQL_TLS_MODES:
        raise DqError(f"its ssl_mode must be one of {', '.join(_MYSQL_TLS_MODES)}")
    if disabled or mode == "DISABLED":
        return {"ssl_disabled": "true"}
    if mode == "PREFERRED" and not files:
        return {}
    return files | {
        "ssl_verify_cert": str(verify or check_hostname or has_authority).lower(),
        "ssl_check_hostname": str(check_hostname).lower(),
    }
