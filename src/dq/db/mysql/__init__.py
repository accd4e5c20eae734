"""MySQL and MariaDB."""

from sqlalchemy.dialects.mysql.base import ischema_names

from dq.db.adapter import Adapter
from dq.db.mysql.migration import foresee
from dq.db.mysql.snapshot import MySqlSnapshot
from dq.db.mysql.writer import MySqlWriter

# SQLAlchemy leaves these out.
_MORE_TYPES = (
    "geometry point linestring polygon multipoint multilinestring multipolygon geomcollection "
    "geometrycollection vector inet4 inet6"
)

MYSQL = Adapter(
    names=("MySQL", "MariaDB"),
    snapshot=MySqlSnapshot,
    writer=MySqlWriter,
    foresee=foresee,
    driver="mysql+pymysql",
    dialect="mysql",
    port=3306,
    type_names=[*ischema_names, *_MORE_TYPES.split()],
    ignores_case=True,
)
