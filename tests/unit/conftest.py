import pytest
from checking import SqliteDatabase


@pytest.fixture
def db(tmp_path):
    made = SqliteDatabase(tmp_path)
    made.table("id INT PRIMARY KEY, c TEXT", [(1, "NO"), (2, "00501"), (3, None)])
    return made
