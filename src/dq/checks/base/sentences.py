"""What a check asks, in words."""

import re
from collections.abc import Sequence
from decimal import Decimal

from dq.checks.base.arguments import Arguments
from dq.model.cells import plain
from dq.model.wording import as_text
from dq.project.yaml_file import as_list

_SKIPPED = {
    "either_value_is_missing": ", where neither is NULL",
    "any_value_is_missing": ", where none is NULL",
    "neither": ", even where both are NULL",
    "never": ", even where all are NULL",
}


def statement(sentence: str, arguments: Arguments) -> list[str]:
    """Plain text that alternates with the arguments in it.

    In `sentence`, `{key}` is an argument and `{bounds}` is both bounds. `[key?yes|no]` picks words
    by whether an argument is set, and `|no` may be left out.
    """

    def pick(choice: re.Match[str]) -> str:
        value = arguments.get(choice[1])
        return choice[3] if value is None or value is False or value in ([], {}) else choice[2]

    sentence = re.sub(r"\[(\w+)\?([^|\]]*)\|?([^\]]*)\]", pick, sentence)
    sentence = sentence.replace("{bounds}", _bounds(arguments))
    sentence += ", by the collation" * bool(arguments.get("use_collation"))
    sentence += _SKIPPED.get(arguments.get("ignore_row_if", ""), "")
    if (share := Decimal(str(arguments.get("mostly", 1)))) < 1:
        sentence += ", in at least {mostly} of the rows"
        arguments = arguments | {"mostly": f"{(share * 100).normalize():f}%"}
    if arguments.get("max_bad_rows"):
        sentence += ", except in at most {max_bad_rows} of the rows"
    first, *rest = re.split(r"\{(\w+)\}", f"{sentence}.")
    parts = [first]
    for key, after in zip(rest[::2], rest[1::2], strict=True):
        value = arguments[key]
        if key in {"types", "tolerance"}:
            value = [f"{name} {each or ''}".strip() for name, each in value.items()]
        elif key == "foreign_keys":
            value = [f"{name} to {', '.join(as_list(to))}" for name, to in value.items()]
        elif key == "unique":
            value = [f"({', '.join(as_list(each))})" for each in value]
        if isinstance(value, list | tuple | set) and value:
            parts += [part for item in value for part in (as_text(plain(item)), ", ")]
        else:
            # A pattern or a query is shown as typed, with no escapes added.
            parts += [value if isinstance(value, str) and value else as_text(plain(value)), ""]
        parts[-1] = after
    return parts


def for_each(by: Sequence[str], parts: list[str]) -> list[str]:
    """The statement of a check with `by`."""
    if not by:
        return parts
    names = [part for name in by for part in (name, " and ")]
    return ["For each ", *names[:-1], f", {parts[0][:1].lower()}{parts[0][1:]}", *parts[1:]]


def _bounds(arguments: Arguments) -> str:
    low, high = arguments.get("min_value"), arguments.get("max_value")
    strict_min, strict_max = arguments.get("strict_min"), arguments.get("strict_max")
    if None not in (low, high) and not (strict_min or strict_max):
        return "exactly {min_value}" if low == high else "between {min_value} and {max_value}"
    limits = (
        (low, "more than {min_value}" if strict_min else "at least {min_value}"),
        (high, "less than {max_value}" if strict_max else "at most {max_value}"),
    )
    return " and ".join(words for bound, words in limits if bound is not None)
