"""A source's `actions`: GX's `ValidationAction`s, its own or from plugins/."""

import io
import logging
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from threading import Thread
from typing import Any

from great_expectations.checkpoint import actions
from great_expectations.checkpoint.actions import ActionContext, ValidationAction
from great_expectations.checkpoint.checkpoint import CheckpointResult
from great_expectations.compatibility.pydantic import ValidationError
from great_expectations.datasource.fluent.config_str import ConfigStr

from dq.engine.gx.catalogue import load_plugins
from dq.model.errors import DqError, FileError, did_you_mean
from dq.model.exact_json import to_json
from dq.model.results import CheckResult, Status, Step
from dq.privacy.redacted import RedactedResult
from dq.project.folder import Project
from dq.project.sources import Source
from dq.project.yaml_file import read_yaml


def faults_of_actions(source: Source, project: Project) -> Iterator[FileError]:
    """Needs no variable to be set, so it passes over the arguments that hold one."""
    for index, written in enumerate(source.actions):
        try:
            _build(written, project.plugins)
        except _WrongArgument as error:
            if "${" not in str(written.get(error.key)):
                yield _in_sources(project, source, index, error)
        except DqError as error:
            yield _in_sources(project, source, index, error)


def _in_sources(project: Project, source: Source, index: int, error: DqError) -> FileError:
    file = read_yaml(project.root / "sources.yml")
    return file.error((source.name, "actions", index), str(error))


def run_action(
    source: Source, index: int, plugins: Path, result: CheckpointResult, context: ActionContext
) -> CheckResult | None:
    """Returns its failure as a check in error, which every report and alert knows how to show."""
    written = arguments = source.actions[index]
    printed = io.StringIO()
    actions.logger.addFilter(_raise_failure)
    actions.logger.setLevel(logging.WARNING)
    try:
        with redirect_stdout(printed):
            arguments = _each_text(written, source.expand)
            action = _build(arguments, plugins)
            answer = _within(source, lambda: action.run(result, context))
        context.update(action, answer)
        return None
    except DqError as failure:
        error, detail = str(failure), None
    except (Exception, SystemExit) as failure:
        error, detail = f"it raised {type(failure).__name__}", str(failure)
    finally:
        actions.logger.setLevel(logging.NOTSET)
        actions.logger.removeFilter(_raise_failure)
        sys.stderr.write(_masked(printed.getvalue(), arguments))
    name = str(written.get("name") or written.get("type"))
    return CheckResult(
        id=to_json(["action", index, name]),
        title=f"action {name}",
        expectation=Step.ACTION,
        status=Status.ERROR,
        error=error,
        error_detail=detail and _masked(detail, arguments),
    )


def with_failures(result: RedactedResult, failures: list[CheckResult]) -> RedactedResult:
    if not failures:
        return result
    if result.error:
        # With a check in it, the history would take the table for checked.
        causes = (f"{failure.title} failed too: {failure.error}" for failure in failures)
        return replace(result, error="; ".join([result.error, *causes]))
    return replace(result, checks=[*result.checks, *failures])


class _WrongArgument(DqError):
    def __init__(self, key: str, cause: str) -> None:
        super().__init__(f"{key}: {cause}".removeprefix("__root__: "))
        self.key = key


class DeliveryError(Exception):
    """What one of GX's actions would only have logged."""


def _build(arguments: dict[str, Any], plugins: Path) -> ValidationAction:
    faults = load_plugins(plugins)
    known = actions._VALIDATION_ACTION_REGISTRY._registered_actions
    kind = str(arguments.get("type", ""))
    if kind == "update_data_docs":
        raise DqError("update_data_docs is not needed: every run updates the report")
    if kind not in known:
        hint = f"; a plugin failed to load: {faults[0]}" if faults else did_you_mean(kind, known)
        raise DqError(f"no action has the `type` {kind!r}{hint}")
    for key in arguments:
        if key not in known[kind].__fields__:
            raise DqError(f"unknown argument {key!r}{did_you_mean(key, known[kind].__fields__)}")
    try:
        action = known[kind](**{"name": kind} | arguments)
    except ValidationError as invalid:
        fault = invalid.errors()[0]
        raise _WrongArgument(str(fault["loc"][0]), _masked(fault["msg"], arguments)) from None
    # GX would take a $ in a password for a variable of its own.
    return action.copy(update={k: arguments[k] for k, v in action if isinstance(v, ConfigStr)})


def _within(source: Source, run: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """GX's actions would wait for ever on a server that doesn't answer."""
    answer: Future[dict[str, Any]] = Future()

    def work() -> None:
        try:
            answer.set_result(run())
        except BaseException as error:
            answer.set_exception(error)

    Thread(target=work, daemon=True).start()
    if not wait([answer], source.timeout.total_seconds()).done:
        raise DqError("it did not end within the source's `timeout`")
    return answer.result()


def _raise_failure(record: logging.LogRecord) -> bool:
    """GX's actions log a message that they could not deliver, and return as if all were well."""
    message = record.getMessage()
    if record.levelno >= logging.ERROR or message.startswith(("Failed", "Request")):
        raise DeliveryError(message)
    return False


def _each_text(value: Any, change: Callable[[str], object]) -> Any:
    if isinstance(value, dict):
        return {key: _each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _masked(text: str, arguments: dict[str, Any]) -> str:
    """Any argument may be a secret, and libraries quote an address in pieces."""
    values: list[str] = []
    _each_text({k: v for k, v in arguments.items() if k not in {"type", "name"}}, values.append)
    pieces = sorted({*values, *re.findall(r"\w{4,}", " ".join(values))}, key=len, reverse=True)
    secrets = [r"\w+://\S+", r"(?<=url: )\S+", *(re.escape(p) for p in pieces if len(p) > 3)]
    return re.sub("|".join(secrets), "***", text)
