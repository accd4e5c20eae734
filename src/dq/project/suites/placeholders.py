"""Fills in what stands for something else in a suite's text."""

import datetime as dt
import re
from collections.abc import Collection, Mapping
from typing import Any

from dq.model.errors import DqError, Mistakes, did_you_mean
from dq.project.yaml_file import Place, YamlFile

_VARIABLE = re.compile(r"\$(\$*\{[A-Za-z_][^{}]*\})")
_IN_BRACES = re.compile(r"\{\{\s*('\{\{'|[A-Za-z_][^{}]*?)\s*\}\}")
TABLE = re.compile(r"\{\{\s*table\s*\}\}")
_VAR = re.compile(r"\{\{\s*vars\.([^{}]*?)\s*\}\}")


def filled(
    file: YamlFile,
    date: dt.date,
    dated_keys: Collection[str],
    variables: Mapping[str, Any],
    mistakes: Mistakes,
    table: str | None = None,
) -> tuple[YamlFile, dict[str, set[str]]]:
    """`{{ ds }}` and its like count only under `dated_keys`, and `${NAME}` is refused anywhere.

    `table` is the one that a rule is applied to.

    Also gives the dates that were filled in, by the text that they are now in.
    """
    dates, dates_in, unfilled = _dates(date), {}, {}

    def from_braces(match: re.Match[str]) -> str:
        if match[1] == "'{{'":
            return "{{"
        if match[1] not in dates:
            raise DqError(f"{match[0]} cannot be filled in{did_you_mean(match[1], dates)}")
        return dates[match[1]]

    def fill(value: Any, place: Place, is_key: bool = False) -> Any:
        if isinstance(value, dict):
            return {
                fill(key, (*place, key), is_key=True): fill(item, (*place, key))
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [fill(item, (*place, index)) for index, item in enumerate(value)]
        if not isinstance(value, str):
            return value
        is_dated = place and not is_key and str(place[-1]).lower() in dated_keys
        try:
            text = _without_variables(value, "a suite")
            # An empty `where` only checks more rows.
            if not is_key and place[-1:] != ("where",) and (whole := _VAR.fullmatch(text)):
                typed = _whole_value(whole, variables)
                if not is_dated:
                    return typed
            text = with_vars(text, variables)
            text = TABLE.sub(lambda _: table, text) if table else text
            if not is_dated:
                return text
            used = {dates[name] for name in _IN_BRACES.findall(text) if name in dates}
            text = _IN_BRACES.sub(from_braces, text)
            unfilled[text] = value
            if used:
                dates_in[text.strip()] = used
            return text
        except DqError as error:
            mistakes.append(file.error(place, str(error)))
            return value

    return YamlFile(file.path, fill(file.content, ()), file.lines, unfilled), dates_in


def with_vars(text: str, variables: Mapping[str, Any]) -> str:
    def as_text(match: re.Match[str]) -> str:
        value = _value(match, variables)
        if value is None or isinstance(value, list | dict):
            raise DqError(f"{match[0]} is within text, so its value must be a text or a number")
        return str(value)

    return _VAR.sub(as_text, text)


def _value(match: re.Match[str], variables: Mapping[str, Any]) -> Any:
    if match[1] not in variables:
        hint = did_you_mean(match[1], variables)
        raise DqError(f"{match[0]} is not among the source's `vars` in sources.yml{hint}")

    def as_meant(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: as_meant(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(as_meant, value))
        where = f"`vars`, as in {match[1]} in sources.yml"
        return _without_variables(value, where) if isinstance(value, str) else value

    return as_meant(variables[match[1]])


def _whole_value(match: re.Match[str], variables: Mapping[str, Any]) -> Any:
    """An empty one would drop its bound, or whatever else it is for."""
    value = _value(match, variables)
    if value is None or not str(value).strip():
        raise DqError(f"{match[0]} is empty; give it a value under `vars` in sources.yml")
    return value


def with_dates(text: str, date: dt.date) -> str:
    """For a reader that must not refuse."""
    dates = _dates(date)
    return _IN_BRACES.sub(lambda match: dates.get(match[1], match[0]), text)


def without_dates(text: str, date: dt.date) -> str:
    """The same for a text that was filled in on any day."""
    return re.sub("|".join(_dates(date).values()), "", text)


def _dates(date: dt.date) -> dict[str, str]:
    dates: dict[str, str] = {}
    for name, day in {"ds": date, "yesterday_ds": date - dt.timedelta(1)}.items():
        dates |= {name: f"{day:%Y-%m-%d}", f"{name}_nodash": f"{day:%Y%m%d}"}
    return dates


def escaped(text: str) -> str:
    """Text that holds `${NAME}`, as a suite must write it."""
    return _VARIABLE.sub(r"$\g<0>", text)


def unescaped(text: str) -> str:
    """The reverse, for a reader that must not refuse."""
    return _VARIABLE.sub(lambda match: "$" + match[1].removeprefix("$"), text)


def undated(text: str) -> str:
    """Text for a key in which `{{ ds }}` would be filled in."""
    return text.replace("{{", "{{ '{{' }}")


def _without_variables(text: str, where: str) -> str:
    def literal(match: re.Match[str]) -> str:
        if not match[1].startswith("$"):
            raise DqError(
                f"{match[0]} is not filled in within {where}; "
                f"write its value, or ${match[0]} for this very text"
            )
        return match[1]

    return _VARIABLE.sub(literal, text)
