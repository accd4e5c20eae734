"""In a replace, a rejected line must not cost the table the row that it was to update."""

from itertools import islice
from typing import NamedTuple

import sqlalchemy as sa

from dq.db.errors import BadRow
from dq.db.schema import Index
from dq.db.table import table_clause
from dq.db.writer import LINE, same_key
from dq.files.errors import Ambiguous
from dq.files.table import NOT_DATA, FileTable
from dq.load.converter import Converter
from dq.load.outcome import Mode, TooManyRejects
from dq.load.rejects import Rejects
from dq.load.staging import AT_A_TIME, Staging
from dq.model.wording import counted

_KEYS = "dq_rejected"


class Kept(NamedTuple):
    rows: int = 0
    by_key: bool = True
    """Or else they are all that the file lacks."""

    @property
    def note(self) -> str:
        if not self.rows:
            return ""
        if self.by_key:
            return f"; the table keeps its old version of {counted(self.rows, 'row')}"
        return (
            f"; the table keeps {counted(self.rows, 'row')} that the file lacks, because a "
            "rejected row's key cannot be read"
        )


def keep_old_rows(staging: Staging, file: FileTable, rejects: Rejects) -> Kept:
    """Stages the live rows that rejected lines may stand for. They have no line."""
    db, plan, live, staged = staging.db, staging.plan, staging.live, staging.staged
    if plan.mode is Mode.UPSERT or all(f.cause in NOT_DATA for f in rejects.faults.values()):
        return Kept()
    key = next(iter(plan.keys_in_file), None)
    old = sa.select(*(live.c[name] for name in plan.target.writable))
    if by_key := key is not None and _receive_keys(staging, key, file, rejects):
        keys = sa.select(table_clause(_KEYS, key.columns)).distinct().subquery()
        old = old.select_from(keys.join(live, same_key(key, live, keys)))
    elif db.run(old.where(plan.lacks(plan.key, live)).limit(1)).first():
        raise TooManyRejects(
            "no key tells which of the table's rows the rejected ones are, so a replace would "
            f"lose them; mend them, or give the table a key; {rejects.describe()}"
        )
    if not plan.key:
        return Kept()
    own = staged.alias("dq_own")
    old = old.where(~sa.exists().where(same_key(plan.key, own, live)).correlate_except(own))
    try:
        return Kept(db.run(staged.insert().from_select(plan.target.writable, old)).rowcount, by_key)
    except BadRow as error:
        columns = f" ({', '.join(error.columns)})" if error.columns else ""
        raise TooManyRejects(
            f"the old version of a rejected row cannot stay, as it {error.cause}{columns}; "
            f"{rejects.describe()}"
        ) from None


def _receive_keys(staging: Staging, key: Index, file: FileTable, rejects: Rejects) -> bool:
    """Whether each rejected row has one that can be read."""
    db, fields = staging.db, [staging.plan.target.fields[name] for name in key.columns]
    converters = [Converter(f, file, file.names.index(f.name), needs_value=True) for f in fields]
    db.create_temporary(_KEYS, fields, f"{LINE} INTEGER PRIMARY KEY")
    data = (row for row in rejects.rows() if row.fault.cause not in NOT_DATA)
    while rows := list(islice(data, AT_A_TIME)):
        if any(row.is_broken for row in rows):
            return False
        try:
            columns = [c.convert([row.fields[c.position] for row in rows]) for c in converters]
            if any(faults for _, faults in columns):
                return False
            db.insertion(_KEYS, fields, [row.line for row in rows], [v for v, _ in columns])()
        except (Ambiguous, BadRow):
            return False
    return True
