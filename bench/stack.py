"""A source of many tables in the real stack: the run beside `dq check`, and the stack's memory.

python -m bench.stack [TABLES]. With DQ_TEST_STACK set, it uses the stack in that folder.
"""

import datetime as dt
import json
import shutil
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from tests.support.stacks import run_id_in, running_stack

SUITE = {
    "table": "city",
    "columns": {
        "ID": ["not_null", "unique"],
        "Name": ["not_blank"],
        "CountryCode": [{"matches": "^[A-Z]{3}$"}, {"references": "country.Code"}],
    },
}
SOURCE = "\nmany:\n  url: ${WORLD_DB_URL}\n  password: ${WORLD_DB_PASSWORD}\n"


@contextmanager
def many_tables(stack, count):
    sources = stack.folder / "great_expectations/sources.yml"
    suites = stack.folder / "great_expectations/expectations/many"
    before = sources.read_text()
    suites.mkdir()
    for number in range(count):
        (suites / f"table_{number:03}.yml").write_text(json.dumps(SUITE))
    sources.write_text(before + SOURCE)
    try:
        yield
    finally:
        sources.write_text(before)
        shutil.rmtree(suites)


class Meter:
    """Reads what `docker stats` shows."""

    def __init__(self, stack):
        self.running = {n: c for n, c in stack.containers().items() if c.status == "running"}

    def _stats(self, service):
        return self.running[service].stats(stream=False, one_shot=True)

    def megabytes(self):
        usage = {service: self._stats(service)["memory_stats"] for service in self.running}
        return {
            service: (memory["usage"] - memory["stats"]["inactive_file"]) / 2**20
            for service, memory in usage.items()
        }

    def cpu_seconds(self, service):
        return self._stats(service)["cpu_stats"]["cpu_usage"]["total_usage"] / 1e9


def run_dag(stack, meter):
    """The run's seconds, its tasks' median seconds, and the memory when the sum was highest."""
    samples = []
    with ThreadPoolExecutor(1) as pool:
        output = pool.submit(stack.make, "run", "SOURCE=many")
        while not output.done():
            samples.append(meter.megabytes())
            time.sleep(0.5)
    address = f"/api/v2/dags/many_quality/dagRuns/{run_id_in(output.result())}"
    run = stack.get(address)
    start, end = (dt.datetime.fromisoformat(run[key]) for key in ("start_date", "end_date"))
    tasks = stack.get(f"{address}/taskInstances?limit=100")["task_instances"]
    median = statistics.median(task["duration"] for task in tasks)
    return (end - start).total_seconds(), median, max(samples, key=lambda s: sum(s.values()))


@contextmanager
def without_preloading(stack):
    plain = {"services": {"airflow-scheduler": {"command": ["airflow", "scheduler"]}}}
    override = stack.folder / "docker-compose.override.yml"
    override.write_text(json.dumps(plain))
    try:
        stack.compose("up", "--wait", "--no-deps", "airflow-scheduler")
        yield
    finally:
        override.unlink()
        stack.compose("up", "--wait", "--no-deps", "airflow-scheduler")


def measure_run(stack, title, count):
    meter = Meter(stack)
    before = meter.cpu_seconds("airflow-scheduler")
    seconds, median, peak = run_dag(stack, meter)
    cpu = meter.cpu_seconds("airflow-scheduler") - before
    print(
        f"{title}, {count} tables: {seconds:.0f} s; a task takes {median:.2f} s, "
        f"and {cpu / count:.2f} s of the scheduler's CPU",
        flush=True,
    )
    return peak


def main(count):
    with tempfile.TemporaryDirectory() as folder, running_stack(Path(folder, "project")) as stack:
        rest = Meter(stack).megabytes()
        with many_tables(stack, count):
            started = time.perf_counter()
            stack.compose("run", "--rm", "dq", "check", "many")
            print(f"dq check, {count} tables: {time.perf_counter() - started:.0f} s", flush=True)
            peak = measure_run(stack, "The DAG", count)
        # Slow, and a few tasks show the cost.
        few = min(count, 20)
        with many_tables(stack, few), without_preloading(stack):
            measure_run(stack, "The DAG with GX not preloaded", few)

        print(f"\n{'Memory in MiB':<24}{'at rest':>8}{'at peak':>8}")
        rest["all"], peak["all"] = sum(rest.values()), sum(peak.values())
        for service in sorted(rest, key=lambda service: (service == "all", service)):
            print(f"{service:<24}{rest[service]:8.0f}{peak[service]:8.0f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
