"""What a migration would do, for a terminal and as JUnit."""

from collections import Counter
from collections.abc import Sequence
from xml.etree import ElementTree as xml

from rich.padding import Padding
from rich.text import Text

from dq.model.preflight import Outcome
from dq.model.results import Samples, Status
from dq.model.wording import counted, hidden_columns
from dq.privacy.redacted import RedactedStep
from dq.report import junit, terminal

_LONGEST = 200
_STYLES = {Outcome.FINE: "green", Outcome.WARNS: "yellow", Outcome.UNKNOWN: "bold magenta"}
_WORDS = {
    Outcome.FAILS: "will fail",
    Outcome.CHANGES: "will change values",
    Outcome.UNKNOWN: "cannot be judged",
    Outcome.WARNS: "with a warning",
    Outcome.FINE: "fine",
}


def show_steps(steps: Sequence[RedactedStep]) -> None:
    out = terminal.console()
    for step in steps:
        label = Text(f"{step.outcome.upper():7}", _STYLES.get(step.outcome, "bold red"))
        out.print(label, terminal.safe(_title(step)), soft_wrap=True)
        for effect in step.effects:
            for line in (effect.words, *hidden_columns(effect.hidden)):
                out.print(f"        {terminal.safe(line)}", soft_wrap=True)
            if effect.rows and effect.columns:
                rows = terminal.samples_table(
                    Samples(list(effect.columns), list(map(list, effect.rows)))
                )
                out.print(Padding(rows, (0, 0, 0, 8), expand=False))
            if effect.query:
                out.print(f"        {terminal.safe(effect.query)};", style="dim", soft_wrap=True)
    counts = Counter(step.outcome for step in steps)
    tally = ", ".join(f"{counts[each]:,} {_WORDS[each]}" for each in Outcome if counts[each])
    out.print(f"\n{counted(len(steps), 'statement')}: {tally}")


def steps_as_junit(steps: Sequence[RedactedStep]) -> str:
    """A test suite for each file, and a test case for each statement."""
    root = xml.Element("testsuites", name="dq")
    files = dict.fromkeys(step.file for step in steps)
    suites = {file: xml.SubElement(root, "testsuite", name=file) for file in files}
    for step in steps:
        status = [Status.PASS, Status.FAIL, Status.ERROR][step.outcome.exit_code]
        status = Status.WARN if step.outcome is Outcome.WARNS else status
        words = "; ".join(effect.words for effect in step.effects) or "passed"
        junit.add_case(suites[step.file], _title(step), status, words)
    return junit.written(root)


def _title(step: RedactedStep) -> str:
    sql = step.sql if len(step.sql) <= _LONGEST else f"{step.sql[:_LONGEST]}…"
    return f"{step.file}:{step.line}: {sql}"
