"""Which check each one was before the rename, and the accepted rows that go with it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from dq.model.names import COLUMN_ARGUMENTS, SuiteId
from dq.model.renames import ColumnNames, Rename
from dq.project.accepted import accepted_path, read_accepted, write_accepted
from dq.project.rules import Rule
from dq.project.suites import Check, Suite
from dq.rename.files import Files


def as_they_were(
    suite: Suite, rename: Rename, originals: Mapping[Path, Rule]
) -> list[tuple[Check, Check]]:
    """Each check as it was, and as it is. It may have been renamed by hand, or profiled anew."""
    names = rename.back if rename.is_of(suite.id.source, suite.table) else ColumnNames()
    texts = rename.former_texts

    def former(check: Check) -> Check:
        named = {
            key: [names.of(str(e)) for e in value]
            if isinstance(value, list)
            else names.of(str(value))
            for key, value in check.arguments.items()
            if key in COLUMN_ARGUMENTS and value is not None
        }
        name, prefix = check.name, check.kind.name_prefix
        if name and not check.is_named:
            name = prefix + texts.get(own := name.removeprefix(prefix), own)
        return replace(
            check,
            arguments=check.arguments | named,
            name=name,
            by=tuple(map(names.of, check.by)),
            rule=check.rule and originals.get(check.rule.path, check.rule),
        )

    return [(former(check), check) for check in suite.possible_checks]


def follow_accepted(
    files: Files, root: Path, suite: SuiteId, titles: Mapping[str, str], names: ColumnNames
) -> None:
    """What is inside a digest stays, and `FirstNames` sees to that."""
    before = read_accepted(root, suite)
    after = [
        each._replace(
            check=titles.get(each.check, each.check),
            row=names.in_row(each.row),
            fault=each.fault and names.in_fault(each.fault),
        )
        for each in before
    ]
    if after != before:
        files.keep(accepted_path(root, suite))
        write_accepted(root, suite, after)
