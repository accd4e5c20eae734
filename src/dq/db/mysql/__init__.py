"""MySQL and MariaDB."""

from collections.abc import Sequence

from sqlalchemy.dialects.mysql.base import ischema_names

from dq.db.adapter import Adapter
from dq.db.mysql.snapshot import MySqlSnapshot
from dq.db.mysql.writer import MySqlWriter
from dq.model.preflight import Script, Step

# SQLAlchemy leaves these out.
_MORE_TYPES = (
    "geometry point linestring polygon multipoint multilinestring multipolygon geomcollection "
    "geometrycollection vector inet4 inet6"
)


def _foresee(db: MySqlSnapshot, scripts: Sequence[Script]) -> list[Step]:
    # Only a preflight needs it, and every command would wait for its import.
    from dq.db.mysql.migration import foresee

    return foresee(db, scripts)


MYSQL = Adapter(
    names=("MySQL", "MariaDB"),
    snapshot=MySqlSnapshot,
    writer=MySqlWriter,
    foresee=_foresee,
    driver="mysql+pymysql",
    dialect="mysql",
    port=3306,
    type_names=[*ischema_names, *_MORE_TYPES.split()],
    ignores_case=True,
)
