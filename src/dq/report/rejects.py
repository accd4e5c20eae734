"""The files of rejected rows that `dq load` keeps in the project."""

import csv
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from dq.files.text import MAX_LINE_LENGTH
from dq.history import History
from dq.model.errors import DqError
from dq.model.marks import ANY, Certainty, Mark, table_key
from dq.model.names import slug
from dq.model.results import Origin, Run
from dq.model.spreadsheets import ENCODING
from dq.privacy.policy import Policy, Privacy, in_source
from dq.privacy.redaction import redact_rows
from dq.privacy.written import Links, TableId
from dq.report.export import replacing, write_rows
from dq.report.sites import clear_once

_OWN_COLUMNS = ["dq_line", "dq_column", "dq_cause"]


def rejects_path(root: Path, table: str, run: Run) -> Path:
    return _folder(root) / f"{slug(table)}.{slug(run.id)}.csv"


def columns_of_rejects(
    names: Sequence[str], tables: Sequence[tuple[str, Collection[str]]]
) -> list[tuple[str, list[Origin]]]:
    """For a file with these columns, which is meant for one of these tables with those."""

    def origins(name: str) -> list[Origin]:
        # A column that the table lacks may be a sensitive one under another name.
        return [Origin(table, name if name in columns else ANY) for table, columns in tables]

    return [*((name, []) for name in _OWN_COLUMNS), *((name, origins(name)) for name in names)]


def clear_rejects(history: History, privacy: Privacy, erased: Sequence[Mark]) -> None:
    """Empties the columns that have become sensitive."""
    folder = _folder(privacy.project.root)

    def clear() -> None:
        stored = privacy.fork()
        stored.add(erased)
        for path in folder.glob("[!.]*.csv"):
            _clear(path, list(_tables_of(path, history, stored)), stored)

    try:
        if folder.is_dir():
            clear_once(folder, erased, clear)
    except (OSError, csv.Error) as error:
        raise DqError(f"sensitive values could not be taken out of {folder}: {error}") from None


def _folder(root: Path) -> Path:
    return root / "uncommitted" / "rejects"


def _tables_of(path: Path, history: History, privacy: Privacy) -> Iterator[TableId]:
    """Its load's, or if the history has lost that, each that it may be of."""
    name, _, run_id = path.stem.rpartition(".")
    if loads := history.results(run_id=run_id):
        yield from (TableId(each.source, each.table) for each in loads)
        return
    yield from (TableId(source, name) for source in privacy.project.sources)
    for mark, suite, _ in privacy.written:
        if name in {slug(suite.stem), slug(mark.table)}:
            yield TableId(mark.source, mark.table)


def _clear(path: Path, places: list[TableId], privacy: Privacy) -> None:
    tables = []
    for source, table in places:
        shapes = (s for s in privacy.shapes(source) if table_key(s.table) == table_key(table))
        columns = [{}, *(shape.columns for shape in shapes if shape.columns)][-1]
        tables.append((in_source(source, Origin(table, ANY)).table, columns))
    policy = Policy(privacy, "", "", Links(copies=places), least=Certainty.UNTRACED)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    with path.open(encoding=ENCODING, errors="replace", newline="") as stream:
        rows = csv.reader(stream)
        names = next(rows, [])[len(_OWN_COLUMNS) :]
        redacted = redact_rows(columns_of_rejects(names, tables), rows, policy)
        if redacted.hidden:
            with replacing(path) as draft:
                write_rows(draft, redacted)
