"""What a guarded load costs, beside the same staging and publishing in hand-written SQL."""

import json
import statistics
import tempfile
from pathlib import Path

from bench.tools import DQ, execute, in_project

ROWS = 1_000_000
ROUNDS = 3
DATABASE = "bench_load"
TABLE = """
    CREATE TABLE stock (
        id INT PRIMARY KEY, store_id INT NOT NULL, sku VARCHAR(12) NOT NULL, name VARCHAR(60),
        price DECIMAL(10, 2), quantity INT, delivered DATE, counted_at DATETIME
    ) CHARACTER SET utf8mb4"""
SUITE = {
    "columns": {
        "id": ["not_null", "unique"],
        "sku": [{"matches": "^SKU-[0-9]+$"}],
        "name": ["not_blank"],
        "price": ["not_null", {"between": [0, 10_000]}],
        "quantity": [{"between": {"min_value": 0}}],
    },
    "checks": [{"row_count": {"min_value": 1}}],
}
BY_HAND = """
    CREATE TABLE staging LIKE stock;
    LOAD DATA LOCAL INFILE '{path}' INTO TABLE staging CHARACTER SET utf8mb4
        FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' ESCAPED BY '' IGNORE 1 LINES;
    START TRANSACTION;
    DELETE FROM stock;
    INSERT INTO stock SELECT * FROM staging;
    COMMIT;
    DROP TABLE staging"""
# What the table holds beforehand, from the rows of the file.
BEFORE = {
    "every row changes": "id, store_id, sku, name, price + 1",
    "every key is new": f"id + {ROWS}, store_id, sku, name, price",
    "one row in 100 changes": "id, store_id, sku, name, price + (id % 100 = 0)",
    "an empty table": None,
}


def beside_sql(url):
    """a million rows replace a table's: write, audit and publish, with start-up"""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "stock.csv")
        _write(path)
        by_hand = f"USE {DATABASE}; {BY_HAND.format(path=path)}"
        execute(url, f"DROP DATABASE IF EXISTS {DATABASE}; CREATE DATABASE {DATABASE}")
        execute(url, f"USE {DATABASE}; {TABLE}; {by_hand}; RENAME TABLE stock TO wanted")
        for case, columns in BEFORE.items():
            floors, runs = [], []
            for _ in range(ROUNDS):
                _reset(url, columns)
                floors.append(execute(url, by_hand))
                _reset(url, columns)
                command = [DQ, "load", path, "bench.stock", "--format", "json"]
                runs.append(in_project(command, url, DATABASE, SUITE, table="stock"))
                _verify(url, runs[-1].output)
            floor, ours = statistics.median(floors), statistics.median(run.seconds for run in runs)
            print(
                f"  {case:24}SQL {floor:5.1f} s, dq {ours:5.1f} s: {ours / floor:.2f} times, "
                f"in {max(run.megabytes for run in runs):.0f} MB",
                flush=True,
            )
    execute(url, f"DROP DATABASE {DATABASE}")


def _write(path):
    with path.open("w", encoding="utf-8") as file:
        file.write("id,store_id,sku,name,price,quantity,delivered,counted_at\n")
        for n in range(1, ROWS + 1):
            name = f'"Café crème, no. {n}"' if n % 10 == 0 else f"Article {n}"
            day = f"2026-{n % 12 + 1:02}-{n % 28 + 1:02}"
            moment = f"{day} {n % 24:02}:{n % 59:02}:{n % 53:02}"
            price = f"{n * 7919 % 500_000 / 100:.2f}"
            file.write(f"{n},{n % 200},SKU-{n:07},{name},{price},{n % 997},{day},{moment}\n")


def _reset(url, columns):
    fill = f"; INSERT INTO stock SELECT {columns}, quantity, delivered, counted_at FROM wanted"
    execute(url, f"USE {DATABASE}; DROP TABLE IF EXISTS stock; {TABLE}{fill if columns else ''}")


def _verify(url, output):
    outcome = json.loads(output)
    if (outcome["status"], outcome["rows_loaded"]) != ("pass", ROWS):
        raise SystemExit(f"the load went wrong: {output[:2000]}")
    same = f"(SELECT COUNT(*) FROM stock NATURAL JOIN wanted) = {ROWS}"
    whole = f"(SELECT COUNT(*) FROM stock) = {ROWS}"
    proof = f"CREATE TEMPORARY TABLE proof (ok INT CHECK (ok = 1)) SELECT {same} AND {whole} AS ok"
    execute(url, f"USE {DATABASE}; {proof}")
