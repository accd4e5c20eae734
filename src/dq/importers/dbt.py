"""Finds the tests in dbt's property files, and applies their `config`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from inspect import signature
from typing import Any

from pydantic import ValidationError
from sqlglot import exp

from dq.importers.common import (
    NUMBER,
    Range,
    Target,
    Test,
    given,
    only_where,
    part,
    refusal,
    refuse_bare_or,
)
from dq.importers.dbt_macros import BY_VALUE, MACROS, PASTED
from dq.model.errors import DqError
from dq.profile.draft import Proposal
from dq.project.yaml_file import Place, YamlFile, as_list

_SECTIONS = ("models", "seeds", "snapshots", "sources")
_UNIT_TESTS = "unit_tests"
_PACKAGES = {"", "dbt", "dbt_utils", "dbt_expectations"}
_CONFIG = {"name", "severity", "where", "enabled", "warn_if", "error_if"}
_BEARING = {*_CONFIG, "description", "fail_calc", "limit"}
_NO_BEARING = {"tags", "meta", "alias", "schema", "database", "store_failures", "store_failures_as"}
_JINJA = re.compile(r"\{[{%#]|^\s*(env_var|var)\(")
_RELATION = r"(ref|source)\(\s*['\"]([^'\"]+)['\"]\s*(?:,\s*['\"]([^'\"]+)['\"]\s*)?\)"


def is_dbt(file: YamlFile) -> bool:
    return any(section in file.content for section in (*_SECTIONS, _UNIT_TESTS))


@dataclass(frozen=True)
class _Node:
    """A model, seed or snapshot, or a table of one of dbt's sources."""

    file: YamlFile
    place: Place
    own: dict[str, Any]
    source: dict[str, Any] = field(default_factory=dict)

    @property
    def key(self) -> tuple[str, str]:
        return str(self.source.get("name", "")), str(self.own["name"])

    @property
    def schema(self) -> str | None:
        """A model's is for the profile to say."""
        return str(self.source.get("schema") or self.source["name"]) if self.source else None

    def is_beyond(self, schema: str | None) -> bool:
        """dbt puts the profile's schema before a model's own, unless the project says otherwise."""
        own = None if self.source else self.own.get("schema")
        return bool(own and schema) and not f"_{schema}".endswith(f"_{own}")

    @property
    def table(self) -> str:
        return str(self.own.get("identifier") or self.own.get("alias") or self.own["name"])


def dbt_tests(files: list[YamlFile], target: Target) -> Iterator[Test]:
    nodes = [node for file in files for node in _nodes(file)]
    tables = {node.key: target.name_of(node.schema, node.table) for node in nodes}
    for node in nodes:
        table = tables[node.key]
        tests = [*_written_tests(node, target.adapter.dialect), *_freshness(node)]
        for place, name, written in tests:
            if name.rpartition(".")[2] == "equality":
                written = written | {"source": target.source, "keys": _keys(tests)}
            translate: Any = partial(_translated, name, written, tables, target)
            if _JINJA.search(table):
                translate = refusal("its table's name holds Jinja")
            elif "versions" in node.own:
                translate = refusal("its model has versions, each in a table of its own")
            elif (node.source | node.own).get("enabled") is False:
                translate = refusal("its table is disabled")
            elif node.is_beyond(target.schema):
                own = node.own["schema"]
                translate = refusal(f"its model is in the schema {own}; import into a source there")
            yield Test(node.file, place, name, table, translate)
        for holder in (node.place, *_items(node.file, *node.place, "columns")):
            for place in _items(node.file, *holder, "constraints"):
                cause = "it is for the database to enforce; `dq profile` writes checks for those"
                yield Test(node.file, place, "constraint", table, refusal(cause))
    for file in files:
        for place in _items(file, _UNIT_TESTS):
            yield Test(file, place, "unit test", "", refusal("it tests a model's SQL, and no data"))


def _keys(tests: list[tuple[Place, str, Any]]) -> list[str]:
    """The columns that are tested to be both unique and filled, in every row."""
    plain = [(name, each["column_name"]) for _, name, each in tests if [*each] == ["column_name"]]
    return [column for name, column in plain if name == "unique" and ("not_null", column) in plain]


def _settings(file: YamlFile, place: Place) -> dict[str, Any]:
    """dbt takes most keys both beside `config` and in it."""
    settings: dict[str, Any] = part(file, place, dict) | part(file, (*place, "config"), dict)
    if "name" not in settings:
        raise file.error(place, "name is missing")
    return settings


def _items(file: YamlFile, *place: str | int) -> list[Place]:
    return [(*place, index) for index in range(len(part(file, place, list)))]


def _nodes(file: YamlFile) -> Iterator[_Node]:
    for section in _SECTIONS:
        for place in _items(file, section):
            settings = _settings(file, place)
            if section != "sources":
                yield _Node(file, place, settings)
            for inner in _items(file, *place, "tables"):
                yield _Node(file, inner, _settings(file, inner), settings)


def _written_tests(node: _Node, dialect: str) -> Iterator[tuple[Place, str, Any]]:
    file = node.file
    holders: list[tuple[Place, dict[str, str]]] = []
    for owner in (node.place, *_items(file, *node.place, "versions")):
        holders.append((owner, {}))
        for place in _items(file, *owner, "columns"):
            if "include" not in part(file, place, dict):
                column = _settings(file, place)
                name = str(column["name"])
                quoted = exp.to_identifier(name, quoted=True).sql(dialect)
                holders.append((place, {"column_name": quoted if column.get("quote") else name}))
    for holder, column in holders:
        for key in ("tests", "data_tests"):
            for index, test in enumerate(part(file, (*holder, key), list)):
                place = (*holder, key, index)
                if isinstance(test, str):
                    yield place, test, column
                elif "test_name" in part(file, place, dict):
                    yield place, str(test["test_name"]), column | test
                elif test and len(test) == 1:
                    (name,) = test
                    yield place, name, column | part(file, (*place, name), dict)
                else:
                    raise file.error(place, "expected one test, with its arguments indented")


def _freshness(node: _Node) -> Iterator[tuple[Place, str, Any]]:
    if not node.source or node.own.get("freshness", {}) is None:
        return
    stated = [each.get("freshness") or {} for each in (node.source, node.own)]
    if not all(isinstance(each, dict) for each in stated):
        raise node.file.error(node.place, "freshness takes warn_after and error_after")
    limits = stated[0] | stated[1]
    column = (node.source | node.own).get("loaded_at_field")
    for key, severity in (("error_after", "error"), ("warn_after", "warn")):
        if isinstance(limit := limits.get(key), dict) and limit.get("count") is not None:
            written = limit | {"severity": severity, "where": limits.get("filter")}
            written |= {"loaded_at_field": column} if column else {}
            yield (*node.place, "freshness"), "source freshness", written


def _translated(
    name: str, written: dict[str, Any], tables: dict[tuple[str, str], str], target: Target
) -> list[Proposal]:
    arguments = dict(written)
    for key in ("arguments", "config"):
        if not isinstance(nested := arguments.pop(key, None) or {}, dict):
            raise DqError(f"{key} takes `key: value`")
        # A config may hold keys of the user's own.
        arguments |= {k: v for k, v in nested.items() if key == "arguments" or k in _BEARING}
    for key in (*_NO_BEARING, "test_name"):
        arguments.pop(key, None)
    description = arguments.pop("description", None)
    if arguments.get("enabled") is False:
        raise DqError("it is disabled")
    package, _, macro = name.rpartition(".")
    macro = name if name in MACROS else macro
    if package not in _PACKAGES or macro not in MACROS:
        raise DqError("no check is known to mean the same as this macro")
    arguments = {key: _rendered(key, value, tables) for key, value in arguments.items()}
    config = {key: arguments.pop(key) for key in _CONFIG & arguments.keys()}
    if macro == "equality" and config.get("where"):
        # It leaves the other model whole.
        arguments["to_where"] = "1 = 1"
    limits = _limits(config)
    is_counted = any(limits.values())
    translate, counts_rows = BY_VALUE.get(macro, MACROS[macro]) if is_counted else MACROS[macro]
    if is_counted and not counts_rows:
        raise DqError("its warn_if or error_if counts something other than bad rows")
    for key in PASTED.get(macro, []):
        refuse_bare_or(arguments.get(key), target.adapter)
    takes = signature(translate).parameters
    conditions = [config.get("where")]
    if "row_condition" not in takes:
        conditions.append(arguments.pop("row_condition", None))
    if "adapter" in takes:
        arguments["adapter"] = target.adapter
    try:
        checks = as_list(translate(**arguments))
    except ValidationError as invalid:
        fault = invalid.errors()[0]
        raise DqError(f"{fault['loc'][0]}: {fault['msg'].lower()}") from None
    if is_counted and checks[1:]:
        raise DqError("its warn_if or error_if counts the bad rows of two checks together")
    return [
        given(
            only_where(each, *(condition and str(condition) for condition in conditions)),
            name=config.get("name"),
            description=None if _JINJA.search(str(description)) else description,
            severity=severity,
            max_bad_rows=allowed or None,
        )
        for severity, allowed in limits.items()
        for each in checks
    ]


def _rendered(key: str, value: Any, tables: dict[tuple[str, str], str]) -> Any:
    """With a table's name for each `ref` and `source`. Other Jinja is refused."""

    def table(match: re.Match[str]) -> str:
        name = match[3] or match[2]
        if match[1] == "source" and (match[2], name) not in tables:
            raise DqError(f"no file that is imported says where the source {match[2]} has {name}")
        return tables.get((match[2] if match[1] == "source" else "", name), name)

    if isinstance(value, list):
        return [_rendered(key, each, tables) for each in value]
    if not isinstance(value, str):
        return value
    value = re.sub(rf"^\s*{_RELATION}\s*$", table, value)
    value = re.sub(rf"\{{\{{\s*{_RELATION}\s*\}}\}}", table, value)
    if _JINJA.search(value) or re.match(r"\s*(ref|source)\(", value):
        raise DqError(f"{key} holds Jinja")
    return value


def _limits(config: dict[str, Any]) -> dict[str | None, int]:
    """How many failures are allowed, by our severity. The default one is None."""

    def allowed(key: str) -> int:
        condition = str(config.get(key, "!= 0")).strip()
        match = re.fullmatch(rf"(>=?|!=|<>) *({NUMBER})", condition)
        most = Range.compared(match[1], Decimal(match[2])).opposite().most() if match else None
        if most is None:
            raise DqError(f"{key}: {condition} is no upper limit on failures")
        return int(most)

    severity = str(config.get("severity", "error")).lower()
    if severity not in {"error", "warn"}:
        raise DqError(f"severity {severity} is neither error nor warn")
    warn = allowed("warn_if")
    if severity == "warn":
        return {"warning": warn}
    error = allowed("error_if")
    return {None: error, "warning": warn} if warn < error else {None: error}
