import secrets

import pytest
import servers
import sqlalchemy as sa
from checking import SqliteDatabase

from dq.project.settings import Settings
from dq.report.sites import S3Site


@pytest.fixture
def db(tmp_path):
    made = SqliteDatabase(tmp_path)
    made.suite("checks: [not_null: c]")
    return made


@pytest.fixture(scope="package")
def postgres():
    with (
        servers.postgres() as url,
        sa.create_engine(url, poolclass=sa.NullPool).connect() as connection,
    ):
        yield url, connection.execution_options(isolation_level="AUTOCOMMIT")


@pytest.fixture(scope="package")
def minio():
    with servers.minio() as keys:
        yield keys


@pytest.fixture(
    params=["sqlite and disk", pytest.param("postgres and s3", marks=pytest.mark.docker)]
)
def settings(request, db):
    where = {"root": db.root, "airflow_url": "http://airflow.test"}
    if request.param == "sqlite and disk":
        return Settings(**where)
    name = f"t{secrets.token_hex(6)}"
    url, connection = request.getfixturevalue("postgres")
    connection.exec_driver_sql(f"CREATE DATABASE {name}")
    s3 = request.getfixturevalue("minio") | {"s3_bucket": name, "s3_prefix": "/our reports/dq/"}
    made = Settings(**where, **s3, history_url=f"{url}/{name}")
    S3Site(made).client.create_bucket(Bucket=name)
    return made
