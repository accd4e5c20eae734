"""A load changes no row of a table in another database, whatever its logins can see."""

import pytest

from dq.load import Mode
from dq.load.workflow import load_file
from dq.project.folder import Project
from tests.support.loading import RIGHTS, rows

WHOLE = "id,u,note\n1,a,x\n2,b,x\n3,c,x\n"
LOSING = {
    "a row goes": ("id,u,note\n1,a,x\n3,c,x\n", "replace"),
    "every row goes": ("id,u,note\n7,g,x\n", "replace"),
    "a unique value changes": ("id,u,note\n2,z,x\n", "upsert"),
}


class Family:
    """The table t, and a child of its row 2 in a database that nobody has been given."""

    def __init__(self, server):
        self.server, self.other = server, f"hidden_{server.name}"
        self.loader, self.reader = f"l{server.name}", f"r{server.name}"
        server.table(
            "id INT PRIMARY KEY, u CHAR(3) UNIQUE, note CHAR(3)",
            [(1, "a", ""), (2, "b", ""), (3, "c", "")],
        )
        server.sql(f"CREATE DATABASE {self.other} CHARACTER SET utf8mb4")
        server.sql(f"CREATE USER {self.loader}, {self.reader}")
        server.sql(f"GRANT {RIGHTS} ON {server.name}.* TO {self.loader}")
        server.sql(f"GRANT SELECT ON {server.name}.* TO {self.reader}")
        self.source()

    def source(self, **keys):
        urls = [self.server.url.replace("reader:reader", n) for n in (self.reader, self.loader)]
        self.server.source(url=urls[0], loader={"url": urls[1]}, **keys)

    def child(self, actions="ON DELETE CASCADE ON UPDATE SET NULL"):
        key = f"FOREIGN KEY (u) REFERENCES {self.server.name}.t (u) {actions}"
        self.server.table(f"u CHAR(3), {key}", ["b"], f"{self.other}.child")

    def load(self, content, mode="replace"):
        server, source = self.server, Project.read(self.server.root).sources["db"]
        path = server.write("t.csv", content)
        return load_file(server.runner(), source, "t", path, mode=Mode(mode))

    def stops(self, content, mode="replace"):
        before = rows(self.server)
        outcome = self.load(content, mode)
        assert not outcome.loaded
        assert rows(self.server) == before
        assert rows(self.server, table=f"{self.other}.child") == [("b",)]
        return outcome.summary()


@pytest.fixture
def family(server):
    made = Family(server)
    yield made
    server.sql(f"DROP DATABASE {made.other}")
    server.sql(f"DROP USER {made.loader}, {made.reader}")


def test_a_login_that_cannot_see_every_key_takes_nothing_away(family):
    family.child()
    for content, mode in LOSING.values():
        said = family.stops(content, mode)
        assert "GRANT REFERENCES ON *.*" in said and "no_hidden_children" in said
    assert family.load(f"{WHOLE}4,d,x\n").rows_loaded == 4


def test_a_key_may_refer_to_any_index(family):
    family.child()
    family.server.sql("ALTER TABLE t ADD KEY (note)")
    assert "would take away the note of 3 rows" in family.stops(WHOLE)


def test_the_user_may_state_that_there_is_no_such_child(family):
    family.source(no_hidden_children=True)
    assert family.load("id,u,note\n1,a,x\n").loaded


@pytest.mark.parametrize("grant", ["REFERENCES ON *.* TO {loader}", "SELECT ON *.* TO {reader}"])
def test_either_login_may_see_the_keys_and_the_loader_must_count_the_children(family, grant):
    family.server.sql(f"GRANT {grant.format(**vars(family))}")
    family.child()
    for content, mode in LOSING.values():
        assert f"GRANT SELECT (`u`) ON `{family.other}`.`child`" in family.stops(content, mode)
    assert family.load(WHOLE).loaded
    family.server.sql(f"GRANT SELECT (u) ON {family.other}.child TO {family.loader}")
    assert "1 row of child refers to" in family.stops("id,u,note\n1,a,x\n")
    assert family.load("id,u,note\n2,b,x\n").loaded


def test_a_child_that_the_server_guards_needs_no_further_grant(family):
    family.server.sql(f"GRANT REFERENCES ON *.* TO {family.loader}")
    family.child(actions="")
    assert "another table refers to" in family.stops("id,u,note\n1,a,x\n")
    assert family.load("id,u,note\n2,b,x\n").loaded
