"""Questions to the rows. Those on the same rows share one scan."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from dq.db.errors import QueryError
from dq.db.mysql.driver import has_warned
from dq.db.mysql.migration.definitions import Column
from dq.db.mysql.migration.script import quoted
from dq.db.mysql.migration.table import ROW
from dq.db.snapshot import Snapshot
from dq.model.cells import plain
from dq.model.preflight import Effect, Outcome, Step
from dq.model.wording import counted

_SHOWN, _AT_ONCE = 10, 200
# To a SELECT these are warnings. A strict mode stops a statement that writes.
_REFUSED_IF_STRICT = {
    **dict.fromkeys((1264, 1690), "a number that is out of range"),
    **dict.fromkeys((1292, 1366, 1411), "text that is no valid number or date"),
    **dict.fromkeys(range(4037, 4043), "text that is no valid JSON"),
    1365: "a division by 0",
}


@dataclass(frozen=True)
class Probe:
    step: Step
    outcome: Outcome
    """If any row meets its condition."""
    words: str
    source: str
    condition: str
    shown: Sequence[Column]
    """With no columns, the rows are only counted."""


@dataclass
class Probes:
    db: Snapshot
    waiting: dict[str, list[Probe]] = field(default_factory=lambda: defaultdict(list))

    def add(self, probe: Probe) -> None:
        self.waiting[probe.source].append(probe)

    def evaluate(self, step: Step, source: str, expression: str, is_strict: bool) -> None:
        """A user's expression, on every row. It takes a scan of its own, for its warnings."""
        with self.db.timed():
            self.db.run(f"SELECT MAX(LENGTH({expression})) FROM {source} AS {ROW}").close()
            has_any = is_strict and has_warned(self.db.connection)
            codes = {warning.Code for warning in self.db.run("SHOW WARNINGS")} if has_any else set()
        for cause in sorted(
            {_REFUSED_IF_STRICT[code] for code in codes & _REFUSED_IF_STRICT.keys()}
        ):
            effect = Effect(Outcome.FAILS, f"it meets {cause}, which a strict sql_mode refuses")
            if effect not in step.effects:
                step.add(effect)

    def run(self) -> None:
        for probes in map(iter, self.waiting.values()):
            while some := list(islice(probes, _AT_ONCE)):
                self._run(some)
        self.waiting.clear()

    def _run(self, probes: list[Probe]) -> None:
        counts = ", ".join(f"COUNT(IF({each.condition}, 1, NULL))" for each in probes)
        try:
            (found,) = self.db.rows(f"SELECT {counts} FROM {probes[0].source} AS {ROW}")
            effects = [
                count and self._effect(p, count) for p, count in zip(probes, found, strict=True)
            ]
        except QueryError as error:
            if probes[1:] and type(error) is QueryError:
                for probe in probes:
                    self._run([probe])
                return
            effects = [Effect(Outcome.UNKNOWN, f"its rows could not be read: {error}")] * len(
                probes
            )
        for probe, effect in zip(probes, effects, strict=True):
            if effect and effect not in probe.step.effects:
                probe.step.add(effect)

    def _effect(self, probe: Probe, count: int) -> Effect:
        cells = ", ".join(f"{each.value} AS {quoted(each.name)}" for each in probe.shown)
        query = f"SELECT {cells or 'COUNT(*)'} FROM {probe.source} AS {ROW} WHERE {probe.condition}"
        rows = self.db.rows(f"{query} LIMIT {_SHOWN}") if probe.shown else []
        return Effect(
            probe.outcome,
            f"{probe.words} in {counted(count, 'row')}",
            count,
            [column.name for column in probe.shown],
            [plain(list(row)) for row in rows],
            [column.origins for column in probe.shown],
            query=query,
        )
