"""Loads into a throwaway database, as a user with no more rights than a load needs."""

import sqlalchemy as sa

from dq.load import Mode
from dq.load.workflow import load_file
from dq.project.folder import Project

RIGHTS = "SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, CREATE TEMPORARY TABLES"


def source_of(db, **keys):
    if db.kind != "sqlite" and "loader" not in (db.root / "sources.yml").read_text():
        for host in ("%", "localhost"):
            db.sql(f"CREATE USER IF NOT EXISTS writer@'{host}' IDENTIFIED BY 'writer'")
            db.sql(f"GRANT {RIGHTS} ON `test\\_%`.* TO writer@'{host}'")
            db.sql(f"GRANT REFERENCES ON *.* TO writer@'{host}'")
        url = sa.make_url(db.url).set(username="writer", password="writer")
        db.source(loader={"url": url.render_as_string(hide_password=False)}, **keys)
    return Project.read(db.root).sources["db"]


def load(db, content, mode="replace", table="t", name="t.csv"):
    path = db.root / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_file(db.runner(), source_of(db), table, path, mode=Mode(mode))


def loaded(db, *arguments, **options):
    outcome = load(db, *arguments, **options)
    assert outcome.loaded, f"{outcome.summary()} {outcome.result.error_detail}"
    return outcome


def refusal(db, *arguments, **options):
    """What the refusal says, once it is known to have changed nothing."""
    before = rows(db)
    outcome = load(db, *arguments, **options)
    assert (outcome.loaded, outcome.result.status) == (False, "fail"), outcome.summary()
    assert rows(db) == before
    assert leftovers(db) == []
    return outcome.summary()


def rows(db, columns="*", table="t"):
    return db.sql(f"SELECT {columns} FROM {table} ORDER BY 1")


def leftovers(db):
    query = "SELECT name FROM sqlite_master" if db.kind == "sqlite" else "SHOW TABLES"
    return [name for (name,) in db.sql(query) if name.startswith("dq_")]


def options(db, **keys):
    db.suite({"file": keys, "checks": [{"row_count": {"min_value": 1}}]})


def serial(db):
    return "INTEGER PRIMARY KEY" if db.kind == "sqlite" else "INT AUTO_INCREMENT PRIMARY KEY"


def case_blind(db):
    return "COLLATE NOCASE" if db.kind == "sqlite" else "COLLATE utf8mb4_general_ci"
