"""Proof that a file was loaded, kept from the commit until the file has left the inbox."""

from collections.abc import Callable

import sqlalchemy as sa

from dq.db.writer import Writer


class Receipt:
    def __init__(self, db: Writer, delivery: str) -> None:
        self._db, self._delivery = db, delivery
        self._table = sa.Table(
            db.name_for("receipt"),
            sa.MetaData(),
            sa.Column("delivery", sa.String(64), primary_key=True),
            sa.Column("rows_loaded", sa.BigInteger),
            sa.Column("rows_rejected", sa.BigInteger),
            schema=db.target.schema,
            mysql_engine="InnoDB",
        )
        db.run(sa.schema.CreateTable(self._table, if_not_exists=True))

    def find(self) -> tuple[int, int] | None:
        """The rows loaded and rejected, if an earlier try got as far as its commit."""
        row = self._db.run(self._table.select().filter_by(delivery=self._delivery)).first()
        return (row.rows_loaded, row.rows_rejected) if row else None

    def write(self, rows_loaded: int, rows_rejected: int) -> None:
        """Call it in the transaction that publishes the rows."""
        self._db.run(self._table.insert().values((self._delivery, rows_loaded, rows_rejected)))

    def discard(self, is_spent: Callable[[str], bool]) -> None:
        """Another file's receipt stays until it is spent, or that file would be loaded again."""
        column = self._table.c.delivery
        held = self._db.run(sa.select(column)).scalars().all()
        spent = [each for each in held if each == self._delivery or is_spent(each)]
        if spent == held:
            self._db.drop(self._table.name)
        else:
            self._db.run(self._table.delete().where(column.in_(spent)))
