"""Finds the checks in a SodaCL file, and reads their thresholds."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import partial
from typing import Any

from sqlglot import exp

from dq.db.adapter import Adapter
from dq.importers.common import (
    EXACT_COPY,
    FREE_NAMES,
    NUMBER,
    Range,
    Target,
    Test,
    bracketed,
    check,
    differing,
    figure_within,
    given,
    name_in,
    only_where,
    parsed,
    part,
    refusal,
    refuse_bare_or,
)
from dq.importers.soda_metrics import VALIDITY_KEYS, Metric
from dq.model.errors import DqError
from dq.profile.draft import Proposal
from dq.project.yaml_file import Place, YamlFile, as_list

_SECTION = re.compile(r"checks(?: for +(.+?)(?: *\[(.+)])?)?|for each (\w+) .+")
_RECONCILIATION = "reconciliation "
_SHARED = "filter ", "configurations for "
_Sections = Mapping[str, dict[str, Any]]
_METRIC = re.compile(r"(\w+) *(?:\((.*?)\))? *((?:[<>=!]|between|not between|same as).*)?")
_REFERENCE = re.compile(r"values in \(?(.+?)\)? must exist in (\S+) +\(?(.+?)\)?")
_BETWEEN = re.compile(rf"(not )?between *([(\[]?) *({NUMBER}) *%? and +({NUMBER}) *%? *([)\]]?)")
_NO_BEARING = {"identity", "attributes", "samples limit", "samples columns", "collect failed rows"}
_KEYS = {"name", "filter", "warn", "fail", "fail condition", "fail query"} | VALIDITY_KEYS
_SEVERITIES = {"fail": None, "warn": "warning"}


def is_soda(file: YamlFile) -> bool:
    starts = _RECONCILIATION, *_SHARED
    return any(_SECTION.fullmatch(header) or header.startswith(starts) for header in file.content)


def is_contract(file: YamlFile) -> bool:
    """Soda 4's, whose `checks` are in another language."""
    return isinstance(file.content.get("dataset"), str)


def soda_tests(files: list[YamlFile], target: Target) -> Iterator[Test]:
    """As in one scan, a file's filters and configurations hold for the others too."""
    shared: dict[str, dict[str, Any]] = defaultdict(dict)
    for file in files:
        for header in (each for each in file.content if each.startswith(_SHARED)):
            shared[header] |= part(file, (header,), dict)
    for file in files:
        yield from _tests(file, shared, target.adapter, target.source)


def _tests(file: YamlFile, shared: _Sections, adapter: Adapter, source: str) -> Iterator[Test]:
    for header in file.content:
        if header.startswith(_RECONCILIATION):
            yield from _reconciliation(file, header, source)
            continue
        if not (section := _SECTION.fullmatch(header)):
            if not header.startswith((*_SHARED, "variables")):
                yield Test(file, (header,), header, "", refusal("this section is not read"))
            continue
        place: Place = (header, "checks") if section[3] else (header,)
        names = _each(file, header) if section[3] else [section[1] or ""]
        for name in names:
            for at, line, keys in _checks(file, place):
                table = re.sub('["`]', "", name) or _first_table(keys, adapter)
                translate: Any = partial(_translated, shared, name, section[2], line, keys, adapter)
                if not table or re.search(r"[%*]|\$\{", table) or section[3] == "column":
                    translate = refusal(f"{table or 'it'} names no one table")
                yield Test(file, at, line, table, translate)


def _reconciliation(file: YamlFile, header: str, source: str) -> Iterator[Test]:
    """Its checks go to the side that is in our source, and name the other by its datasource."""
    sides = [part(file, (header, "datasets", side), dict) for side in ("source", "target")]
    own, other = sorted(sides, key=lambda side: side.get("datasource") != source)
    for place, line, keys in _checks(file, (header, "checks")):
        translate: Any = partial(_rows_diff, line, keys, own, other)
        if own.get("datasource") != source:
            translate = refusal(f"neither datasource is named {source}, as the source is")
        elif not all(side.get("dataset") and side.get("datasource") for side in sides):
            translate = refusal("each side needs a dataset and a datasource")
        yield Test(file, place, line, str(own.get("dataset") or ""), translate)


def _rows_diff(
    line: str, keys: dict[str, Any], own: dict[str, Any], other: dict[str, Any]
) -> list[Proposal]:
    if not (match := re.fullmatch(r"rows diff *(?:= *0|<= *(\d+)|< *([1-9]\d*))", line)):
        raise DqError("no check is known to mean the same")
    known = {"name", "key columns", "source columns", "target columns", "batch size", "page size"}
    if unknown := keys.keys() - known - _NO_BEARING:
        raise DqError(f"no check takes {min(unknown)!r}")
    if not keys.get("key columns"):
        raise DqError("same_as needs its key columns")
    if keys.get("source columns") != keys.get("target columns"):
        raise DqError("same_as pairs columns by their names")
    if variable := re.search(r"\$\{.*?}", str([own, other])):
        raise DqError(f"it holds the variable {variable[0]}")
    where, to_where = (side.get("filter") and str(side["filter"]) for side in (own, other))
    same = check(
        "same_as",
        to=f"{other['datasource']}.{other['dataset']}",
        key=keys["key columns"],
        columns=keys.get("source columns"),
        to_where=to_where or ("1 = 1" if where else None),
        max_bad_rows=(int(match[2]) - 1 if match[2] else int(match[1] or 0)) or None,
        name=keys.get("name"),
    )
    return [differing(only_where(same, where), EXACT_COPY)]


def _each(file: YamlFile, header: str) -> list[str]:
    (key, *_) = part(file, (header,), dict).keys() & {"datasets", "tables", "columns"} or {"tables"}
    named = [str(name).removeprefix("include ") for name in part(file, (header, key), list)]
    excluded = [name.removeprefix("exclude ") for name in named if name.startswith("exclude ")]
    kept = [name for name in named if not name.startswith("exclude ")]
    return [name for name in kept if not any(_is_like(name, each) for each in excluded)] or [""]


def _is_like(name: str, pattern: str) -> bool:
    return bool(re.fullmatch(".*".join(map(re.escape, re.split("[%*]", pattern))), name, re.I))


def _checks(file: YamlFile, section: Place) -> Iterator[tuple[Place, str, dict[str, Any]]]:
    for index, item in enumerate(part(file, section, list)):
        place = (*section, index)
        if isinstance(item, str):
            yield place, item.strip(), {}
            continue
        if len(part(file, place, dict)) != 1:
            raise file.error(place, "expected one check, with its keys indented")
        (line,) = item
        keys = part(file, (*place, line), dict)
        if line != "schema" or not keys.keys() & _SEVERITIES:
            yield place, line.strip(), keys
            continue
        # Each of its conditions can be carried over without the others.
        others = {key: keys[key] for key in keys if key not in _SEVERITIES}
        for level in _SEVERITIES:
            for when, value in part(file, (*place, line, level), dict).items():
                yield (*place, line, level, when), line, others | {level: {when: value}}


def _first_table(keys: dict[str, Any], adapter: Adapter) -> str:
    """A check that stands under no table goes to the first that its query reads."""
    for query in (str(keys[key]) for key in keys if key.endswith(" query")):
        if tree := parsed(query, adapter):
            own = {cte.alias for cte in tree.find_all(exp.CTE)}
            tables = (table for table in tree.find_all(exp.Table) if table.name not in own)
            return next((".".join(each.name for each in t.parts) for t in tables), "")
    return ""


def _translated(
    shared: _Sections,
    table: str,
    partition: str | None,
    line: str,
    keys: dict[str, Any],
    adapter: Adapter,
) -> list[Proposal]:
    keys = {
        key.replace("_", " ") if key.replace("_", " ") in _KEYS else key: keys[key] for key in keys
    }
    where = None
    if partition and not (where := shared[f"filter {table} [{partition}]"].get("where")):
        raise DqError(f"no file that is imported defines the filter {partition}")
    queries = [key for key in keys if key.endswith((" query", " expression", " condition"))]
    if unknown := keys.keys() - _KEYS - _NO_BEARING - set(queries):
        raise DqError(f"no check takes {min(unknown)!r}")
    sql = [line, where, keys.get("filter"), *(keys[key] for key in queries)]
    if variable := re.search(r"\$\{.*?}", " ".join(map(str, sql))):
        raise DqError(f"it holds the variable {variable[0]}")
    checks = _checks_for(line, keys, shared[f"configurations for {table}"], adapter)
    # Soda runs a query as it is written, and reads the schema whatever the filter.
    if line == "schema" or any(key.endswith(" query") for key in queries):
        where = None
    if "filter" in keys and (queries or line.startswith(("schema", "values in", "row_count same"))):
        raise DqError("Soda applies no filter to such a check")
    filters = [str(each) for each in (where, keys.get("filter")) if each]
    if line.startswith(("duplicate_", "values in")):
        for condition in filters:
            refuse_bare_or(condition, adapter)
    return [given(only_where(each, *filters), name=keys.get("name")) for each in checks]


def _checks_for(
    line: str, keys: dict[str, Any], configured: dict[str, Any], adapter: Adapter
) -> list[Proposal]:
    if line == "failed rows":
        return list(_failed_rows(keys))
    if line == "schema":
        return [differing(each, FREE_NAMES) for each in _schema(keys)]
    if reference := _REFERENCE.fullmatch(line):
        return [_reference(*reference.groups())]
    if not (match := _METRIC.fullmatch(line)):
        raise DqError("no check is known to mean the same")
    name, listed, threshold = match.groups()
    if name == "row_count" and threshold and threshold.startswith("same as"):
        other = name_in(threshold.removeprefix("same as"))
        return [check("expect_table_row_count_to_equal_other_table", other_table_name=other)]
    columns = [column.strip() for column in listed.split(",")] if listed else []
    metric = Metric(name, columns, _configured(keys, configured, f" for {listed}"), adapter)
    if bool(threshold) == bool(levels := _levels(keys)):
        raise DqError("it needs a threshold, or else warn or fail")
    ranges = levels or {None: _range(threshold)}
    checks = [given(metric.within(good), severity=severity) for severity, good in ranges.items()]
    if name == "freshness" and None not in ranges:
        # With no value it fails, even if it has only a threshold for warning.
        checks.append(figure_within(f"COUNT({listed})", Range(1), f"{listed} has a value"))
    return checks


def _configured(keys: dict[str, Any], configured: dict[str, Any], suffix: str) -> dict[str, Any]:
    """A column's lists add to a check's. Soda takes no `invalid ...` from there."""
    keys = dict(keys)
    for written, value in configured.items():
        key = written.removesuffix(suffix)
        if key != written and not key.startswith("invalid "):
            is_list = key.endswith(" values")
            keys[key] = as_list(keys.get(key)) + as_list(value) if is_list else keys.get(key, value)
    return keys


def _levels(keys: dict[str, Any]) -> dict[str | None, Range]:
    """What passes, by our severity."""
    return {
        severity: _range(str(keys[key]).removeprefix("when")).opposite()
        for key, severity in _SEVERITIES.items()
        if key in keys
    }


def _range(threshold: str) -> Range:
    """A length of time is in seconds."""
    threshold = threshold.strip()
    if match := _BETWEEN.fullmatch(threshold):
        low, high = Decimal(match[3]), Decimal(match[4])
        return Range(low, high, match[2] == "(", match[5] == ")", outside=bool(match[1]))
    if match := re.fullmatch(rf"([<>]=?|!?=|<>) *({NUMBER}) *%?", threshold):
        return Range.compared(match[1], Decimal(match[2]))
    if match := re.fullmatch(r"([<>]=?) *((?:\d+[dhm])+)", threshold):
        seconds = {"d": 86400, "h": 3600, "m": 60}
        age = sum(int(count) * seconds[unit] for count, unit in re.findall(r"(\d+)(.)", match[2]))
        return Range.compared(match[1], Decimal(age))
    raise DqError(f"{threshold} is not a fixed threshold")


def _failed_rows(keys: dict[str, Any]) -> Iterator[Proposal]:
    for severity, good in (_levels(keys) or {None: Range(high=Decimal(0))}).items():
        if (most := good.most()) is None:
            raise DqError("its threshold is no upper limit on failed rows")
        yield given(_no_failed_rows(keys), severity=severity, max_bad_rows=int(most) or None)


def _no_failed_rows(keys: dict[str, Any]) -> Proposal:
    if query := keys.get("fail query"):
        return check("sql", name="failed rows", query=str(query).strip())
    if not (condition := str(keys.get("fail condition") or "")):
        raise DqError("it has neither fail condition nor fail query")
    name = f"never {' '.join(condition.split())}"
    return check("holds", condition=f"{bracketed(condition)} IS NOT TRUE", name=name)


def _reference(listed: str, table: str, parents: str) -> Proposal:
    columns = listed.split(",")
    to = [f"{name_in(table)}.{name_in(parent)}" for parent in parents.split(",")]
    if len(columns) == len(to) == 1:
        return check("references", listed, to=to[0])
    # In Soda, a row is skipped only if all of its columns are NULL.
    pairs = list(zip(columns, parents.split(","), strict=False))
    if len(columns) != len(to):
        raise DqError("its two lists of columns differ in length")
    same = " AND ".join(f"p.{parent.strip()} = c.{column.strip()}" for column, parent in pairs)
    filled = " OR ".join(f"c.{column.strip()} IS NOT NULL" for column in columns)
    orphan = f"({filled}) AND NOT EXISTS (SELECT 1 FROM {table} p WHERE {same})"
    query = f"SELECT c.* FROM {{batch}} c WHERE {orphan}"
    return check("sql", name=f"{listed} in {table}", query=query)


def _schema(keys: dict[str, Any]) -> Iterator[Proposal]:
    if not keys.keys() & _SEVERITIES:
        raise DqError("it needs warn or fail")
    for level, severity in _SEVERITIES.items():
        for when, value in keys.get(level, {}).items():
            if when == "when required column missing":
                kind = "expect_table_columns_to_match_set"
                yield check(kind, column_set=value, exact_match=False, severity=severity)
            elif when in _BY_COLUMN and isinstance(value, dict):
                kind, argument = _BY_COLUMN[when]
                for column, wanted in value.items():
                    yield check(kind, severity=severity, **{argument: wanted}).under(column)
            else:
                raise DqError(f"no check means {when!r}")


_BY_COLUMN = {
    "when wrong column type": ("expect_column_values_to_be_of_type", "type_"),
    "when wrong column index": ("expect_column_to_exist", "column_index"),
}
