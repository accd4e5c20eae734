"""The private parts of libraries that we use. If one moves, bound its library in pyproject.toml.

Those of GX are in tests/engine/test_gx_internals.py, and jsonschema's in test_limits.py there.
"""

import tomllib

import pymysql
import pytest
import sqlalchemy as sa
from packaging.requirements import Requirement
from sqlalchemy.dialects import mysql

from dq.db.mysql.sql import cast
from tests.support.checking import REPOSITORY


@pytest.mark.parametrize("library", ["great-expectations", "jsonschema", "pymysql", "sqlalchemy"])
def test_a_library_whose_private_parts_we_use_has_an_upper_bound(library):
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    (needed,) = (r for r in map(Requirement, project["dependencies"]) if r.name == library)
    assert {each.operator for each in needed.specifier} & {"<", "=="}


def test_pymysql_has_the_methods_that_we_call_or_override():
    used = {"_request_authentication", "_force_close", "_execute_command", "_read_packet"}
    assert used <= vars(pymysql.Connection).keys()
    assert {"_result", "_sock"} <= vars(pymysql.Connection(defer_connect=True)).keys()
    assert "_rfile" in pymysql.Connection._read_bytes.__code__.co_names


def test_sqlalchemy_tells_how_a_server_reads_quotes_and_backslashes():
    assert {"_server_ansiquotes", "_backslash_escapes"} <= set(dir(mysql.dialect()))


def test_sqlalchemy_finds_the_table_of_our_own_expression_and_caches_it_by_its_parts():
    column = sa.table("t", sa.column("c")).c.c
    query, other = (sa.select(cast(column, to)) for to in ("CHAR", "DATE"))
    assert query.get_final_froms() == column._from_objects == [column.table]
    assert not query.compare(other)
