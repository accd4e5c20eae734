"""Statements of each kind, held to what the server then does."""

import pytest

from tests.support.migrations import foretold, outcome_of, really

P = (
    "CREATE TABLE p (id INT PRIMARY KEY, code CHAR(2), UNIQUE (code)); "
    "INSERT INTO p VALUES (1, 'US'), (2, 'DE')"
)
T = (
    "CREATE TABLE t (id INT PRIMARY KEY, a VARCHAR(9), b INT); "
    "INSERT INTO t VALUES (1, 'ann', 1), (2, 'Änn ', 7), (3, NULL, NULL)"
)
LINKED = (
    f"{P}; "
    f"{T}; "
    "UPDATE t SET b = 2 WHERE b = 7; "
    "ALTER TABLE t ADD CONSTRAINT f FOREIGN KEY (b) REFERENCES p (id)"
)
ZERO = (
    "SET sql_mode = ''; "
    "CREATE TABLE t (id INT PRIMARY KEY, b INT, d DATE); "
    "INSERT INTO t VALUES (1, 1, 0)"
)
CASES = {
    f"{P}; {T}": [
        "ALTER TABLE t MODIFY b INT NOT NULL DEFAULT 0",
        "ALTER TABLE t MODIFY a VARCHAR(9) COLLATE utf8mb4_general_ci, ADD UNIQUE (a)",
        "ALTER TABLE t MODIFY a VARCHAR(9) COLLATE utf8mb4_bin; CREATE UNIQUE INDEX u ON t (a)",
        "ALTER TABLE t ADD UNIQUE KEY (b, a(1)), ADD INDEX (a), ALGORITHM = INPLACE",
        "ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (b)",
        "ALTER TABLE t ADD PRIMARY KEY (id)",
        "ALTER TABLE t ADD s VARCHAR(9) NOT NULL AFTER id, ADD UNIQUE (s)",
        "ALTER TABLE t ADD s CHAR(36) DEFAULT (UUID()), ADD UNIQUE (s)",
        "ALTER TABLE t ADD d DATETIME NOT NULL",
        "ALTER TABLE t ADD d DATETIME(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3), ADD j JSON",
        "ALTER TABLE t ADD n TINYINT DEFAULT 300",
        "ALTER TABLE t ADD n TEXT DEFAULT 'x'",
        "ALTER TABLE t ADD g TINYINT AS (b * 100) STORED",
        "ALTER TABLE t ADD g INT AS (b % 2) STORED, ADD UNIQUE (g)",
        "ALTER TABLE t ADD a INT",
        "ALTER TABLE t ADD COLUMN IF NOT EXISTS a INT",
        "ALTER TABLE t DROP c",
        "ALTER TABLE t DROP a, DROP INDEX a",
        "ALTER TABLE t DROP a, ADD a INT NOT NULL",
        "ALTER TABLE t ADD n TEXT, ADD INDEX (n, b)",
        "ALTER TABLE t ADD n VARCHAR(9000), ADD m VARCHAR(9000)",
        "ALTER TABLE t ADD CHECK (b < 7)",
        "ALTER TABLE t ADD CONSTRAINT k CHECK (b > 0); UPDATE t SET b = b - 1",
        "ALTER TABLE t ADD CONSTRAINT k CHECK (b > 0); ALTER TABLE t DROP b",
        "ALTER TABLE t ADD CONSTRAINT k CHECK (b >= id); ALTER TABLE t DROP b",
        "ALTER TABLE t ADD CONSTRAINT k CHECK (b > 0); ALTER TABLE t RENAME COLUMN b TO c",
        "ALTER TABLE t ADD FOREIGN KEY (b) REFERENCES p (id)",
        "SET foreign_key_checks = 0; ALTER TABLE t ADD FOREIGN KEY (b) REFERENCES p (id)",
        (
            "DELETE FROM t WHERE b NOT IN (SELECT id FROM p); "
            "ALTER TABLE t ADD FOREIGN KEY (b) REFERENCES p (id)"
        ),
        "INSERT INTO p (id) VALUES (7); ALTER TABLE t ADD FOREIGN KEY (b) REFERENCES p (id)",
        (
            "INSERT INTO p SELECT b, NULL FROM t WHERE b > 2; "
            "ALTER TABLE t ADD FOREIGN KEY (b) REFERENCES p (id)"
        ),
        "ALTER TABLE t ADD n BIGINT, ADD FOREIGN KEY (n) REFERENCES p (id)",
        "ALTER TABLE t ADD n INT NOT NULL, ADD FOREIGN KEY (n) REFERENCES p (id)",
        "CREATE TABLE q (id INT PRIMARY KEY); ALTER TABLE t ADD FOREIGN KEY (b) REFERENCES q (id)",
        (
            "CREATE TABLE q (id INT AUTO_INCREMENT PRIMARY KEY, n CHAR(1) NOT NULL); "
            "INSERT INTO q (n) VALUES ('a'), ('b'); "
            "UPDATE t SET b = 2; "
            "ALTER TABLE t ADD FOREIGN KEY (b) REFERENCES q (id)"
        ),
        "CREATE TABLE t (id INT)",
        "CREATE TABLE IF NOT EXISTS t (id INT)",
        "INSERT INTO p VALUES (3, 'us')",
        "INSERT INTO p (code) VALUES ('FR')",
        "UPDATE t SET b = 0 WHERE b IS NULL; ALTER TABLE t MODIFY b INT NOT NULL",
        "UPDATE t AS x SET x.b = 1000, a = CONCAT(b, b, b)",
        "UPDATE t SET b = CAST(a AS UNSIGNED)",
        "UPDATE t SET b = CAST(a AS UNSIGNED) WHERE id = 3",
        "UPDATE t SET b = 10 / (b - 1)",
        "DELETE FROM t WHERE a = 0",
        "ALTER TABLE t ADD CHECK (a >= 0)",
        "ALTER TABLE t ADD CHECK (b < YEAR(NOW()))",
        "ALTER TABLE t ADD order INT",
        "ALTER TABLE t ADD n DECIMAL(2, 5)",
        "ALTER TABLE t ADD n BOOL NOT NULL DEFAULT b'0'",
        "ALTER TABLE t ADD n DATETIME(6) DEFAULT CURRENT_TIMESTAMP",
        "ALTER TABLE t ADD INDEX (a(20))",
        "CREATE TABLE q (id INT DEFAULT NULL, PRIMARY KEY (id))",
        "CREATE TABLE q (id INT); ALTER TABLE q ADD PRIMARY KEY (id)",
        "UPDATE t SET b = (SELECT MAX(id) FROM t)",
        "SET @n = 5; UPDATE t SET b = @n; ALTER TABLE t ADD CHECK (b = 5)",
        "ALTER TABLE t RENAME COLUMN b TO c; UPDATE t SET c = 1; ALTER TABLE t ADD UNIQUE (c)",
        "RENAME TABLE t TO u; ALTER TABLE u MODIFY b INT NOT NULL",
        "RENAME TABLE t TO u; ALTER TABLE t ADD n INT",
        "ALTER TABLE t CONVERT TO CHARACTER SET ascii",
        "ALTER TABLE t CONVERT TO CHARACTER SET latin1",
        "ALTER TABLE t MODIFY b BIGINT, ALGORITHM = COPY",
        "BEGIN; OPTIMIZE TABLE t, p; SHOW TABLES; COMMIT WORK",
        (
            "/*!40101 SET @OLD = @@SQL_MODE, SQL_MODE = '' */; "
            "SET SQL_MODE = @OLD; "
            "ALTER TABLE t MODIFY a CHAR(2)"
        ),
        "TRUNCATE t; ALTER TABLE t MODIFY b INT NOT NULL; DROP TABLE p",
    ],
    LINKED: [
        "DELETE FROM p WHERE id = 2",
        "DELETE FROM t WHERE b = 2; DELETE FROM p WHERE id = 2",
        "UPDATE t SET b = 9 WHERE id = 1",
        "DROP TABLE p",
        "DROP TABLE p, t",
        "ALTER TABLE t DROP b",
        "ALTER TABLE t DROP FOREIGN KEY f; ALTER TABLE t DROP INDEX f, DROP b",
        "DROP INDEX f ON t",
        "ALTER TABLE t CHANGE b c INT, ADD CHECK (c > 0)",
        "ALTER TABLE t DROP FOREIGN KEY f, ADD CONSTRAINT f FOREIGN KEY (b) REFERENCES p (id)",
        "CREATE TABLE q (id INT, CONSTRAINT f FOREIGN KEY (id) REFERENCES p (id))",
        "ALTER TABLE p MODIFY id INT AUTO_INCREMENT",
        "CREATE INDEX i ON t (b, a); DROP INDEX i ON t",
        "ALTER TABLE p MODIFY id BIGINT",
        "ALTER TABLE t MODIFY b BIGINT",
        "ALTER TABLE p ADD n INT; RENAME TABLE p TO q; DELETE FROM q",
        (
            "ALTER TABLE t DROP FOREIGN KEY f; "
            "ALTER TABLE t ADD FOREIGN KEY (b) REFERENCES p (id) ON DELETE SET NULL; "
            "DELETE FROM p"
        ),
    ],
    ZERO: [
        "ALTER TABLE t MODIFY b BIGINT",
        "ALTER TABLE t ADD n INT",
        "ALTER TABLE t ADD CHECK (b > 0)",
        "ALTER TABLE t MODIFY d DATETIME",
        "ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (id), MODIFY id INT AUTO_INCREMENT",
        "ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (id, b)",
        "SET sql_mode = ''; ALTER TABLE t MODIFY b BIGINT",
        "SET sql_mode = 'TRADITIONAL'; ALTER TABLE t MODIFY b BIGINT",
    ],
}


@pytest.mark.parametrize("tables", CASES, ids=["apart", "linked", "zero date"])
def test_what_is_foretold_happens(server, tables):
    wrong = []
    for sql in CASES[tables]:
        server.sql("SET foreign_key_checks = 0")
        server.sql("DROP TABLE IF EXISTS p, q, t, u")
        assert really(server, f"SET foreign_key_checks = 1; {tables}") == ("fine", None)
        steps = foretold(server, sql)
        outcome, detail = really(server, sql, meant=["a", "b"] if "SET NULL" not in sql else [])
        if outcome_of(steps) != outcome:
            said = [effect.words for step in steps for effect in step.effects]
            wrong.append(f"{sql}: {outcome_of(steps)} {said}, but {outcome} {detail}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize(
    "sql",
    [
        "ALTER TABLE t ADD n INT, ALGORITHM = COPY, LOCK = NONE",
        "ALTER TABLE t ADD INDEX (b), ALGORITHM = INSTANT, LOCK = NONE",
        "BEGIN\nALTER TABLE t DROP b",
        "SHOW TABLES\nALTER TABLE t DROP b",
        "ALTER TABLE t ADD UNIQUE (a(1)); UPDATE t SET a = IF(id = 1, 'bz', 'cz')",
    ],
)
def test_what_the_server_refuses_is_not_called_fine(server, sql):
    server.table("id INT PRIMARY KEY, a VARCHAR(9), b INT", [(1, "ax", 1), (2, "bx", 2)])
    assert outcome_of(foretold(server, sql)) in {"fails", "unknown"}
    assert really(server, sql)[0] == "fails"
