"""What checking a table costs. The time on 2,000 rows is start-up, and is taken off."""

import json
import math
import statistics
import sys

from bench.tools import DQ, HERE, execute, in_project, orders

CHECKS = json.loads((HERE / "suite.json").read_text())
SUITE = {"checks": [{c["type"]: {"name": str(n), **c["kwargs"]}} for n, c in enumerate(CHECKS)]}
CHECK = [DQ, "check", "--format", "json"]
SMALL, MILLION = 2_000, 1_000_000
ROUNDS = 5


def beside_gx_and_sql(url, connections):
    """30 checks on a million rows"""
    databases = {rows: orders(url, rows) for rows in (SMALL, MILLION)}

    def tool(command):
        def seconds(rows):
            measured = in_project(command, url, databases[rows], SUITE, connections=connections)
            _verify(measured.output, rows)
            return measured.seconds

        return seconds

    tools = {
        "hand-written SQL": lambda rows: _floor(url, databases[rows]),
        "dq": tool(CHECK),
        "stock GX": tool([sys.executable, "-m", "bench.stock_gx"]),
    }
    times = {name: [] for name in tools}
    for _ in range(ROUNDS):
        for name, seconds in tools.items():
            times[name].append(seconds(MILLION) - seconds(SMALL))
    floor = statistics.median(times["hand-written SQL"])
    for name, rounds in times.items():
        median = statistics.median(rounds)
        print(f"  {name:18}{median:6.2f} s  {median / floor:5.2f} times the SQL")
    start = in_project([DQ, "--help"], url, "none", SUITE)
    gx = in_project(
        [sys.executable, "-c", "import great_expectations; print()"], url, "none", SUITE
    )
    print(f"  dq --help takes {start.seconds / gx.seconds:.2f} of the time of importing GX")


def ten_million_rows(url):
    """the same checks on ten times the rows"""
    runs = {}
    for rows in (SMALL, MILLION, 10 * MILLION):
        database = orders(url, rows)
        runs[rows] = in_project(CHECK, url, database, SUITE), _floor(url, database)
    (small, _), (one, floor_one), (ten, floor_ten) = runs.values()
    growth = (ten.seconds - small.seconds) / (one.seconds - small.seconds)
    print(f"  time grows {growth:.1f} times for dq, and {floor_ten / floor_one:.1f} for the SQL")
    print(f"  dq's memory: {one.megabytes:.0f} MB, then {ten.megabytes:.0f} MB")
    execute(url, f"DROP DATABASE {database}")


def hard_tables(url):
    """ten checks on a million rows, and a wide table"""
    small, large = orders(url, SMALL), orders(url, MILLION)

    def seconds(highest):
        checks = [{"between": {"max_value": highest - n, "name": n}} for n in range(10)]
        runs = (
            in_project(CHECK, url, db, {"columns": {"order_id": checks}}) for db in (large, small)
        )
        return next(runs).seconds - next(runs).seconds

    def median(highest):
        return statistics.median(seconds(highest) for _ in range(ROUNDS))

    passing = median(2 * MILLION)
    print(f"  all pass: {passing:.2f} s")
    for name, highest in {"bad rows only at the end": MILLION - 1, "every row bad": 0}.items():
        print(f"  {name}: {median(highest) / passing:.2f} times that")

    columns = ", ".join(f"quantity + {n} AS c{n}" for n in range(300))
    wide = f"CREATE TABLE wide (PRIMARY KEY (order_id)) SELECT order_id, {columns}"
    execute(url, f"USE {large}; {wide} FROM orders LIMIT 100000")
    kinds = ["not_null", {"between": [0, 300]}, {"expect_column_mean_to_be_between": [0, 400]}]
    suite = {f"c{n}": kinds + [{"length": [1, 3]}] * (n < 100) for n in range(300)}
    checked = in_project(CHECK, url, large, {"columns": suite}, table="wide")
    sums = (
        f"COUNT(c{n}), SUM(c{n}), COUNT(CASE WHEN c{n} NOT BETWEEN 0 AND 300 THEN 1 END)"
        for n in range(300)
    )
    lengths = (f"COUNT(CASE WHEN CHAR_LENGTH(c{n}) > 3 THEN 1 END)" for n in range(100))
    floor = execute(url, f"SELECT {', '.join([*sums, *lengths])} FROM {large}.wide")
    took = json.loads(checked.output)["tables"][0]["seconds"]
    print(f"  1,000 checks on 300 columns: {took:.1f} s, {took / floor:.2f} times one SELECT")
    execute(url, f"DROP TABLE {large}.wide")


def _floor(url, database):
    return execute(url, f"USE {database};\n" + (HERE / "floor.sql").read_text())


def _verify(output, rows):
    got = {check["name"]: check for check in json.loads(output)["tables"][0]["checks"]}
    for number, check in enumerate(CHECKS):
        right, answer = dict(check["right"][str(rows)]), got[str(number)]
        status = "pass" if right.pop("success") else "fail"
        close = (math.isclose(float(answer[k]), value, rel_tol=1e-5) for k, value in right.items())
        if answer["status"] != status or not all(close):
            sys.exit(f"wrong on {rows} rows: {check['type']} {check['kwargs']} gave {answer}")
