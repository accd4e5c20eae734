"""Turns a suite's file into a `Suite`, or says on which line it is wrong."""

import datetime as dt
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field

from dq.model.errors import DqError, FileError, Mistakes, did_you_mean
from dq.model.results import Snooze
from dq.project.folder import SuiteFile
from dq.project.rules import Rule
from dq.project.suites.file_options import FileOptions
from dq.project.suites.gx_json import restated
from dq.project.suites.model import NO_CHECKS, Check, SetAside, Suite
from dq.project.suites.placeholders import TABLE, filled
from dq.project.suites.syntax import Incremental, Options, SqlPart, Strict, Syntax
from dq.project.yaml_file import Place, YamlFile, as_list, read_yaml

# GX takes these, but they would have no effect here.
REFUSED_ARGUMENTS = {
    "row_condition": "write the condition in SQL, under `where`",
    "condition_parser": "write the condition in SQL, under `where`",
    "result_format": "every result carries its count and sample rows",
    "catch_exceptions": "a check that cannot run always ends as an error",
    "batch_id": "a suite checks one table",
    "windows": "it belongs to GX Cloud",
}
_TAKES_NO_BY = (
    "takes no `by`; fresh, row_count and steady do, and so do the bounds on a column's "
    "min, max, sum, mean, stdev, distinct values and share of NULLs"
)


def _column_alone(written: object) -> object:
    if not isinstance(written, str | dict | None):
        raise ValueError("name the column that holds the time at which a row was last written")
    return {"column": written} if isinstance(written, str) else written


class SuiteKeys(Strict):
    """What a table's data should look like."""

    description: str | None = Field(None, description="Shown in the report.")
    owner: str | None = Field(None, description="Who answers for the table; it routes the alerts.")
    table: str | None = Field(None, description="The table, when it differs from the file's name.")
    where: str | None = Field(None, description="A SQL condition: check only these rows.")
    allow_empty: bool = Field(False, description="Having no rows to check is fine.")
    sensitive: Annotated[list[str], BeforeValidator(as_list)] = Field(
        [], description="Columns whose values are never shown or stored."
    )
    incremental: Annotated[
        Incremental | None,
        BeforeValidator(_column_alone, json_schema_input_type=Incremental | str),
    ] = None
    file: dict[str, Any] = Field({}, description="How to read the table's file.")
    columns: dict[str, Annotated[list[Any], BeforeValidator(as_list)]] | None = None
    checks: Annotated[list[Any], BeforeValidator(as_list)] = Field([])


class RuleKeys(Strict):
    """What the data of many tables should look like."""

    applies_to: dict[str, Any] = Field({})
    description: str | None = None
    sensitive: Annotated[list[str], BeforeValidator(as_list)] = Field([])
    columns: dict[str, Annotated[list[Any], BeforeValidator(as_list)]] | None = None
    checks: Annotated[list[Any], BeforeValidator(as_list)] = Field([])


def _trust(check: Check) -> None:
    pass


def read_suite(
    suite_file: SuiteFile,
    date: dt.date,
    kinds: Mapping[str, Syntax],
    verify: Callable[[Check], None] = _trust,
) -> Suite:
    """The suite, with `{{ ds }}` and its like filled in for `date`. `verify` may refuse a check."""
    mistakes = Mistakes()
    file = suite_file.built or read_yaml(suite_file.path, mistakes)
    if suite_file.built or suite_file.path.suffix.lower() == ".json":
        file = restated(file)
    written = str(file.content)
    file, dates_in = filled(file, date, _dated_keys(kinds), suite_file.vars, mistakes)
    reader = _Reader(file, kinds, verify, is_built=suite_file.built is not None)
    keys = file.salvage(SuiteKeys, {} if file.content is None else file.content, mistakes)
    checks: dict[str, Check] = {}
    for check in reader.checks(keys, mistakes):
        if (first := checks.setdefault(check.id, check)) is not check:
            cause = f"{check.title} is repeated from line {first.line}; give one its own `name`"
            mistakes.append(FileError(file.path, check.line, cause))
    with mistakes.noted():
        options = file.validate(FileOptions, keys.file, ("file",))
    table, own = keys.table or suite_file.name, list(checks.values())
    shared: list[Check] = []
    set_aside = []
    for rule in (rule for rule in suite_file.rules if rule.names(table)):
        if rule.excepts(table):
            set_aside.append(SetAside(rule, f"the `except` of {rule.name} leaves this table out"))
            continue
        with mistakes.noted():
            found = rule_checks(rule, table, date, kinds, suite_file.vars, verify)
            dates_in |= found.dates_in
            written += found.written
            for check in found.checks:
                if any(each.overrides(check) for each in own):
                    note = f"the suite's own check takes the place of {check.title} in {rule.name}"
                    set_aside.append(SetAside(rule, note))
                elif not (check.id in checks and checks[check.id].repeats(check)):
                    shared.append(replace(check, has_namesake=check.id in checks))
    mistakes.raise_any()
    if not checks and not shared:
        raise file.error((), NO_CHECKS)
    return Suite(
        id=suite_file.id,
        path=suite_file.path,
        table=table,
        checks=[*own, *shared],
        set_aside=set_aside,
        description=keys.description,
        owner=keys.owner or suite_file.owner,
        where=keys.where,
        dates_in=dates_in,
        written=written,
        allow_empty=keys.allow_empty,
        sensitive=tuple(keys.sensitive),
        file=options,
        incremental=keys.incremental,
    )


class RuleChecks(NamedTuple):
    checks: list[Check]
    dates_in: dict[str, set[str]]
    written: str


def rule_checks(
    rule: Rule,
    table: str,
    date: dt.date,
    kinds: Mapping[str, Syntax],
    variables: Mapping[str, Any],
    verify: Callable[[Check], None] = _trust,
) -> RuleChecks:
    """They are read once for all the tables to which they say the same."""
    if rule.error:
        raise rule.error
    key = table if TABLE.search(rule.written) else None, date, repr(variables), verify
    if key not in rule.readings:
        rule.readings[key] = _rule_checks(rule, table, date, kinds, variables, verify)
    found: RuleChecks = rule.readings[key]
    return found


def _rule_checks(
    rule: Rule,
    table: str,
    date: dt.date,
    kinds: Mapping[str, Syntax],
    variables: Mapping[str, Any],
    verify: Callable[[Check], None],
) -> RuleChecks:
    assert rule.file
    mistakes = Mistakes()
    file, dates_in = filled(rule.file, date, _dated_keys(kinds), variables, mistakes, table)
    keys = file.salvage(RuleKeys, file.content, mistakes)
    checks = [
        replace(check, rule=rule, description=check.description or keys.description)
        for check in _Reader(file, kinds, verify, is_built=False).checks(keys, mistakes)
    ]
    mistakes.raise_any()
    if not checks and not keys.sensitive:
        raise file.error((), "the rule has no checks; add some under `columns` or `checks`")
    return RuleChecks(checks, dates_in, rule.written)


def _dated_keys(kinds: Mapping[str, Syntax]) -> set[str]:
    """The keys that hold SQL or a table's name, in each way that they can be written."""
    keys = {"table", "where"}
    for kind in kinds.values():
        keys.update(kind.sql_keys(~SqlPart(0)))
        if kind.lone in kind.sql:
            keys |= {kind.expectation, kind.short.name} if kind.short else {kind.expectation}
    return keys


@dataclass(frozen=True)
class _Reader:
    file: YamlFile
    kinds: Mapping[str, Syntax]
    verify: Callable[[Check], None]
    is_built: bool
    """In code, where an expectation's class may have any name."""

    def checks(self, keys: SuiteKeys | RuleKeys, mistakes: Mistakes) -> Iterator[Check]:
        for column, items in (keys.columns or {}).items():
            if not items:
                cause = f"column {column} has no checks"
                mistakes.append(self.file.error(("columns", column), cause))
            for index, item in enumerate(items):
                with mistakes.noted():
                    yield self._check(item, ("columns", column, index), column)
        for index, item in enumerate(keys.checks):
            with mistakes.noted():
                yield self._check(item, ("checks", index), None)

    def _check(self, item: object, place: Place, column: str | None) -> Check:
        name, written = self._name_and_value(item, place)
        kind, inside = self._kind(name, place), (*place, name)
        if written is None or written is True:
            written = {}
        elif not isinstance(written, dict):
            written = kind.lone_value(written)
            if isinstance(written.get("min_value"), list):
                raise self.file.error(place, f"{name} takes two bounds, as [min_value, max_value]")
        if key := next((key for key in written if key in REFUSED_ARGUMENTS), None):
            raise self.file.error((*inside, key), f"{key} is not used: {REFUSED_ARGUMENTS[key]}")
        short = kind.short if name != kind.expectation else None
        if column is not None:
            if "column" in written or (short and "column" not in short.arguments.model_fields):
                raise self.file.error(place, f"this {name} belongs under `checks`, not a column")
            written = {"column": column} | written
        if short:
            options = self.file.validate(short.arguments, written, inside)
            written = options.model_dump(exclude_unset=True)
            kind = self.kinds[options.chosen_kind() or kind.expectation]
        else:
            common = {key: written[key] for key in Options.model_fields if key in written}
            options = self.file.validate(Options, common, inside)
        if options.by and not kind.takes_by:
            raise self.file.error((*inside, "by"), f"{kind.title or name} {_TAKES_NO_BY}")
        if len({each.lower() for each in options.by}) < len(options.by):
            raise self.file.error((*inside, "by"), "`by` names a column twice")
        arguments = {key: written[key] for key in written if key not in Options.model_fields}
        check = Check(
            kind=kind,
            arguments=arguments,
            name=options.name or self._own_name(kind, arguments),
            is_named=bool(options.name),
            written_query=next(map(self._as_written, kind.sql_in(arguments, SqlPart.QUERY)), None),
            description=options.description,
            severity=options.severity,
            owner=options.owner,
            snooze=Snooze(options.snooze.until, options.snooze.reason) if options.snooze else None,
            where=options.where,
            every=options.every,
            by=tuple(options.by),
            allow_empty=options.allow_empty,
            line=self.file.line(place),
            short=bool(short),
        )
        try:
            self.verify(check)
        except DqError as error:
            raise self.file.error(place, str(error)) from None
        return check

    def _own_name(self, kind: Syntax, arguments: dict[str, Any]) -> str | None:
        if not kind.named_by:
            return None
        return kind.name_prefix + self._as_written(str(arguments.get(kind.named_by, "")))

    def _as_written(self, text: str) -> str:
        """With its placeholders and on one line, so that it is the same on every day."""
        return " ".join(self.file.unfilled.get(text, text).split())

    def _name_and_value(self, item: object, place: Place) -> tuple[str, Any]:
        if isinstance(item, str):
            item = {item: None}
        if not isinstance(item, dict) or not item:
            raise self.file.error(place, "expected a check, such as not_null or `length: 3`")
        (typed, written), *others = item.items()
        name = str(typed).lower()
        if others:
            stray = others[0][0]
            cause = f"indent {stray!r} under {name}, or start it with a dash if it is a check"
            raise self.file.error((*place, stray), cause)
        return name, written

    def _kind(self, name: str, place: Place) -> Syntax:
        by_short_name = {kind.short.name: kind for kind in self.kinds.values() if kind.short}
        if kind := by_short_name.get(name) or self.kinds.get(name):
            return kind
        if not (name.startswith("expect_") or self.is_built):
            hint = did_you_mean(name, by_short_name)
            raise self.file.error(place, f"unknown check {name!r}{hint}")
        # A plugin's takes a lone value as the plainest kind with the same verb does.
        verb = name.rpartition("_to_")[2]
        alike = sorted((known for known in self.kinds if known.endswith(f"_to_{verb}")), key=len)
        # It may extend any kind, and then means by an argument what that one does.
        sql = {key: part for kind in self.kinds.values() for key, part in kind.sql.items()}
        other = next((kind.other_table for kind in self.kinds.values() if kind.other_table), None)
        lone = self.kinds[alike[0]].lone if alike else Syntax.lone
        return Syntax(name, lone, sql=sql, other_table=other, refers=True)
