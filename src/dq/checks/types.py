"""The rule on a column's declared type, and the names that a type goes by."""

import re
from functools import partial

from dq.checks.base.arguments import Arguments
from dq.checks.base.finding import Measuring, observing
from dq.checks.base.registry import always, kind
from dq.checks.base.scope import Scope
from dq.db.adapters import ADAPTERS
from dq.model.errors import DqError, did_you_mean

_SYNONYMS = {
    "integer": "int",
    "numeric": "decimal",
    "dec": "decimal",
    "character varying": "varchar",
    "character": "char",
    "double precision": "double",
    "double_precision": "double",
    "bool": "tinyint(1)",
    "boolean": "tinyint(1)",
}
_TEXTS = "char varchar nchar nvarchar tinytext text mediumtext longtext enum set string"
# The names of pandas and Spark, which suites from GX hold, and the types that they stand for.
_FRAME_TYPES = {
    "int_ int8 int16 int32 int64 uint8 uint16 uint32 uint64 integertype longtype": (
        "tinyint smallint mediumint int bigint int64"
    ),
    "float_ float16 float32 float64 floattype doubletype": "float real double decimal float64",
    "str str_ string string_ unicode unicode_ category stringtype": _TEXTS,
    "object object_ o": f"{_TEXTS} json jsonb uuid date",
    "bool_ booleantype": "boolean",
    "bytes bytes_": "binary varbinary tinyblob blob mediumblob longblob bytea bytes",
    "datetime64 timestamptype datetype": "date datetime timestamp",
    "timedelta64": "time interval",
}
_STANDS_FOR = {
    name: types.split() for names, types in _FRAME_TYPES.items() for name in names.split()
}
# GX's profiler listed NUMBER, which is Snowflake's.
_KNOWN = {*_SYNONYMS, *_STANDS_FOR, "number", "real", "bit varying"} | {
    name.lower().partition(" ")[0] for adapter in ADAPTERS for name in adapter.type_names
}

_kind = partial(kind, portable=True, reads_values=False, on_changes=always)


def _check_types(arguments: Arguments) -> None:
    if not arguments["type_list"]:
        raise DqError("type_list is empty")


@_kind("expect_column_type_to_be", "{column} must be of type {type_}", "type_")
@_kind("expect_column_values_to_be_of_type", "{column} must be of type {type_}", "type_")
@_kind(
    "expect_column_values_to_be_in_type_list",
    "{column} must be of one of the types {type_list}",
    "type_list",
    check=_check_types,
)
def column_type(scope: Scope) -> Measuring:
    yield ()
    if scope.column.path:
        raise DqError("a JSON field has no declared type; check the document with a JSON schema")
    declared = scope.column.declared.type
    wanted = [*map(str, scope.arguments.get("type_list") or [scope.arguments["type_"]])]
    observed = re.sub(r"^[^(]*|[^)]*$", lambda words: words[0].upper(), declared)
    if any(_is_of_type(declared, name) for name in wanted):
        return observing(True, observed)
    # Only now, because a database may have types of its own.
    known = _KNOWN | {_parts(column.type)[0] for column in scope.batch.table.declared}
    for name in wanted:
        if _parts(name)[0] not in known:
            raise DqError(f"unknown type {name!r}{did_you_mean(name, map(str.upper, known))}")
    return observing(False, observed, f"its type is {observed.partition('(')[0]}")


def _is_of_type(declared: str, wanted: str) -> bool:
    """VARCHAR is any VARCHAR; a size, or UNSIGNED, counts only where it is asked for."""
    name, size, traits = _parts(declared)
    meant = [wanted, *_STANDS_FOR.get(_parts(wanted)[0], [])]
    if _parts(wanted)[0] == "real" and "precision" not in declared.lower():
        meant.append("double")  # MySQL's REAL is a DOUBLE, and PostgreSQL's is half of one.
    return any(
        name == wanted_name and wanted_size in {"", size} and wanted_traits <= traits
        for wanted_name, wanted_size, wanted_traits in map(_parts, meant)
    )


def _parts(written: str) -> tuple[str, str, set[str]]:
    pattern = r"(double precision|character varying|bit varying|\w*)\s*(\(.*\))?(.*)"
    match = re.fullmatch(pattern, written.lower().strip(), re.DOTALL)
    assert match
    name, bracket, size = _SYNONYMS.get(match[1], match[1]).partition("(")
    return name, (match[2] or bracket + size).replace(" ", ""), set(match[3].split())
