"""Connections to MySQL that keep to what their URL says, and what their errors mean."""

import inspect
import io
import socket
import ssl
from contextlib import nullcontext
from functools import cache
from typing import Any

import pymysql
import sqlalchemy as sa
from pymysql.constants import CLIENT, CR

from dq.db.connecting import engine_for
from dq.db.errors import ConnectionLost, LoginRefused, QueryError
from dq.db.mysql.wire import Wire
from dq.model.errors import DqError, did_you_mean

_LOST = {1040, 1053, 1152, 1203, 1226, 1412, 1927, 2002, 2003, 2006, 2013, 2055, 4031}
_LOGIN_REFUSED = {1044, 1045, 1129, 1130, 1698, 1820, 1862, 3118, 3955, 4150, 4151}
# These speak of names, syntax, sizes and rights. Any other message may quote a cell.
_QUOTING_NO_CELL = {
    *(1046, 1049, 1052, 1054, 1055, 1064, 1066, 1111, 1140, 1142, 1143, 1146),
    *(1222, 1241, 1242, 1248, 1267, 1305, 1317, 1356, 1370, 1582, 1792, 2026, 3159, 3699),
    *(1114, 1118, 1153, 1290),
}


def code_of(error: Exception) -> int:
    return error.args[0] if error.args else 0


def message_of(error: Exception) -> str:
    """It may quote a cell."""
    return str(error.args[1]) if len(error.args) > 1 else ""


def translated(error: Exception, is_connecting: bool) -> Exception:
    code, message = code_of(error), message_of(error)
    if code in _LOST or not code:
        return ConnectionLost(f"no connection to the database: {message or 'it was closed'}")
    if code in _LOGIN_REFUSED and is_connecting:
        return LoginRefused(f"{message} (error {code})")
    if code in _QUOTING_NO_CELL | _LOGIN_REFUSED:
        return QueryError(f"{message} (error {code})")
    return QueryError(f"the server refused the query with error {code}", message)


class _Connection(pymysql.Connection):
    """Uses TLS whenever the server offers it. PyMySQL 1.1 and 1.2 differ on what else to do."""

    server_capabilities: int
    _sock: socket.socket
    _rfile: io.BufferedReader
    needs_tls = False
    wire: Wire | None = None

    def _request_authentication(self) -> None:
        if self.ssl and not self.server_capabilities & CLIENT.SSL:
            if self.needs_tls:
                cause = "the url asks for TLS, and the server offers none"
                raise pymysql.OperationalError(CR.CR_SSL_CONNECTION_ERROR, cause)
            self.ssl = False
            self.client_flag &= ~CLIENT.SSL
        super()._request_authentication()  # type: ignore[misc]

    def use_wire(self) -> None:
        """Once it is connected."""
        self._rfile.close()
        self.wire = Wire(self._sock)
        self._rfile = io.BufferedReader(self.wire, 2**16)

    def _execute_command(self, command: int, sql: str | bytes) -> None:
        with self.wire.lock if self.wire else nullcontext():
            super()._execute_command(command, sql)  # type: ignore[misc]

    def _force_close(self) -> None:
        # Or else a streamed result would try to read its remaining rows from the closed socket.
        if result := getattr(self, "_result", None):
            result.unbuffered_active = False
        super()._force_close()  # type: ignore[misc]


def has_warned(connection: sa.Connection) -> bool:
    """Of its last statement, once that is read to the end. The server says so unasked."""
    driver: Any = connection.connection.driver_connection
    return bool(driver._result.warning_count)


def mysql_engine(url: sa.URL, pool: dict[str, Any] | None = None, **given: Any) -> sa.Engine:
    engine = engine_for(
        url, pool, connect_args={"charset": "utf8mb4", "program_name": "dq", **given}
    )
    sa.event.listen(engine, "do_connect", _connect)
    return engine


def _connect(_dialect: object, _record: object, _positional: object, given: dict[str, Any]) -> Any:
    # SQLAlchemy gathers some TLS options under `ssl`, which PyMySQL drops if it sees any other.
    options = dict(given)
    tls = options.pop("ssl", {})
    if not isinstance(tls, dict):
        raise DqError("in the url, ask for TLS with ssl_ca=FILE or ssl_verify_identity=true")
    known = inspect.signature(pymysql.Connection).parameters
    if unknown := min(options.keys() - known, default=None):
        alike = [name for name in known if name.startswith("ssl_") == unknown.startswith("ssl")]
        hint = (
            f"; the TLS options are {', '.join(alike)}"
            if unknown.startswith("ssl")
            else did_you_mean(unknown, alike)
        )
        raise DqError(f"unknown option {unknown!r} in the url{hint}")
    tls = tls | {key[4:]: options.pop(key) for key in given if key.startswith("ssl_")}
    is_disabled = _is_on(tls, "disabled", default=False)
    tls.pop("disabled", None)
    if is_disabled and tls:
        raise DqError("the url both asks for TLS and has ssl_disabled; keep one")
    if is_disabled:
        options["ssl_disabled"] = True
    else:
        options["ssl"] = _tls_context(tls) if tls else _unverified()
    # PyMySQL would encode it as Latin-1.
    options["password"] = options.get("password", "").encode()
    options["defer_connect"] = True
    connection = _Connection(**options)
    connection.needs_tls = bool(tls)
    connection.connect()
    connection.use_wire()
    return connection


def _is_on(tls: dict[str, Any], key: str, default: bool = True) -> bool:
    try:
        return sa.util.asbool(tls.get(key, default))
    except ValueError:
        raise DqError(f"in the url, ssl_{key} takes true or false") from None


@cache
def _unverified() -> ssl.SSLContext:
    """As the mysql client's default: most servers' certificates are signed by themselves."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _tls_context(tls: dict[str, Any]) -> ssl.SSLContext:
    """Verifies the server's certificate and name, unless told not to."""
    try:
        context = ssl.create_default_context(cafile=tls.get("ca"), capath=tls.get("capath"))
        if "cert" in tls:
            context.load_cert_chain(tls["cert"], tls.get("key"), tls.get("key_password"))
    except OSError as error:
        files = ", ".join(tls[key] for key in ("ca", "cert", "key") if key in tls)
        raise DqError(f"the url's TLS files cannot be used ({files}): {error.strerror}") from None
    # The certificates that MySQL makes for itself lack extensions that strict checking asks for.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.check_hostname = all(
        _is_on(tls, key) for key in ("check_hostname", "verify_identity", "verify_cert")
    )
    if not _is_on(tls, "verify_cert"):
        context.verify_mode = ssl.CERT_NONE
    return context
