"""Write, first half: the file's rows go to the database, each with its line."""

import sys
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import compress

from dq.db.errors import BadRow
from dq.db.writer import INCOMING, LINE, Values, Writer
from dq.files.errors import Ambiguous, BadFile
from dq.files.table import Chunk, FileTable
from dq.load.converter import Converter
from dq.load.outcome import Mode
from dq.load.plan import Plan
from dq.load.rejects import Fault, Rejects


def find_bad(
    rows: range, insert: Callable[[range], None], reject: Callable[[int, Fault], None]
) -> None:
    """Inserts all the rows that the database takes, and finds the others by halving."""
    try:
        return insert(rows)
    except BadRow as error:
        if len(rows) == 1:
            return reject(rows[0], Fault(error.columns, error.cause))
    find_bad(rows[: len(rows) // 2], insert, reject)
    return find_bad(rows[len(rows) // 2 :], insert, reject)


def receive(
    db: Writer,
    plan: Plan,
    file: FileTable,
    rejects: Rejects,
    not_null: Collection[str],
    progress: Callable[[float], None],
) -> None:
    """The database takes one batch while the next is converted.

    Rows go straight to the staging table until one lacks something or is refused. From there on
    they wait in a temporary one, for of two with one key, the first must stay.
    """
    fields = [plan.target.fields[name] for name in plan.incoming]
    converters = [_converter(plan, file, name, not_null) for name in plan.from_file]
    db.create_temporary(INCOMING, fields, f"{LINE} INTEGER PRIMARY KEY")
    # Instants are sent in UTC, and what is generated from them needs the server's zone.
    needs_zone = any(f.zoned for f in fields) and len(plan.target.fields) > len(fields)
    staging = db.quoted(db.name_for("staging"), plan.target.schema)
    table = INCOMING if plan.lacking or needs_zone else staging

    def send(lines: list[int], columns: list[Values], insert_all: Callable[[], None]) -> None:
        nonlocal table

        def insert(rows: range) -> None:
            part = slice(rows.start, rows.stop)
            db.insertion(INCOMING, fields, lines[part], [column[part] for column in columns])()

        try:
            insert_all()
        except BadRow:
            table = INCOMING
            find_bad(range(len(lines)), insert, lambda row, fault: rejects.add(lines[row], fault))

    with _switching_quickly(), ThreadPoolExecutor(max_workers=1) as sender:
        sending: Future[None] | None = None
        for batch in file.chunks():
            rejects.rows_read += len(batch.rows) + len(batch.broken)
            faults, lines, columns = _convert(batch, converters)
            columns += [[None] * len(lines)] * (len(fields) - len(columns))
            if any(f.is_serial and None in c for f, c in zip(fields, columns, strict=True)):
                table = INCOMING
            insert_all = db.insertion(meant := table, fields, lines, columns)
            if sending:
                sending.result()
            if table != meant:
                insert_all = db.insertion(table, fields, lines, columns)
            for line in sorted(faults):
                rejects.add(line, faults[line])
            if lines:
                sending = sender.submit(send, lines, columns, insert_all)
            progress(batch.bytes_read / max(file.file.size, 1))
        if sending:
            sending.result()


@contextmanager
def _switching_quickly() -> Iterator[None]:
    """The sender would wait 5 ms for Python's lock at each packet, and the database with it."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(usual / 25)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


def _converter(plan: Plan, file: FileTable, name: str, not_null: Collection[str]) -> Converter:
    field, key = plan.target.fields[name], plan.key
    identifies = name in plan.target.primary_key or (
        plan.mode is Mode.UPSERT and key is not None and name in key.columns
    )
    # In a column that allows no NULL, empty text is '', unless the suite asks for a value.
    required = not field.nullable and (name.lower() in not_null or not field.holds_empty_text)
    needs_value = (identifies or required) and not field.is_serial
    return Converter(field, file, file.names.index(name), needs_value)


def _convert(
    batch: Chunk, converters: list[Converter]
) -> tuple[dict[int, Fault], list[int], list[Values]]:
    """The faults by line, and the lines and columns of the other rows."""
    faults = {row.line: Fault((), row.cause) for row in batch.broken}
    columns = []
    for converter in converters:
        name, cells = converter.field.name, batch.column(converter.position)
        try:
            values, causes = converter.convert(cells)
        except Ambiguous as doubt:
            line = batch.lines[next(n for n, c in enumerate(cells) if converter.doubts(c))]
            raise BadFile(Fault((name,), str(doubt)).at(line)) from None
        columns.append(values)
        for index, cause in causes.items():
            faults.setdefault(batch.lines[index], Fault((name,), cause))
    if not faults:
        return faults, batch.lines, columns
    good = [line not in faults for line in batch.lines]
    return faults, list(compress(batch.lines, good)), [list(compress(c, good)) for c in columns]
