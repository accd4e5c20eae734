"""Asks preflight about a migration, then has the server run it."""

import datetime as dt
from decimal import Decimal, InvalidOperation

import pymysql

from dq.model.preflight import Outcome, Script
from dq.preflight import preflight


def foretold(db, sql):
    return preflight(db.runner(), "db", [Script("m.sql", sql)])


def outcome_of(steps):
    """A warning is for what the migration means to do."""
    worst = Outcome.worst(step.outcome for step in steps)
    return "fine" if worst is Outcome.WARNS else worst.value


def really(db, sql, meant=()):
    """`meant` are the columns that the migration itself writes. Each table has the key `id`."""
    before = _cells(db)
    try:
        for statement in filter(str.strip, sql.split(";")):
            db.sql(statement)
    except pymysql.MySQLError as error:
        return "fails", str(error)
    finally:
        db.sql("SET sql_mode = DEFAULT, foreign_key_checks = 1")
    after = _cells(db)
    changed = [at for at, was in before.items() if after.get(at, was) != was and at[2] not in meant]
    return ("changes", (before[changed[0]], after[changed[0]])) if changed else ("fine", None)


def _cells(db):
    found = {}
    for (table,) in db.sql("SHOW TABLES"):
        rows = db.sql(f"SELECT * FROM `{table}`")
        names = [column[0] for column in db.cursor.description]
        for row in (dict(zip(names, row, strict=True)) for row in rows):
            found |= {(table, row["id"], name): _plain(value) for name, value in row.items()}
    return found


def _plain(value):
    """The same for two types' ways of holding one value."""
    if isinstance(value, dt.timedelta):
        hours, rest = divmod(value, dt.timedelta(hours=1))
        return f"{hours:02}:{str(rest)[2:]}".rstrip("0" * bool(rest.microseconds))
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    if text[4:5] == "-" and text[10:11] == " ":
        text = text.rstrip("0").rstrip(".") if "." in text else text
        return text.removesuffix(" 00:00:00")
    try:
        is_number = not isinstance(value, str | bytes) or f"{Decimal(text):f}" == text
        return Decimal(text) if is_number else text
    except InvalidOperation:
        return text
