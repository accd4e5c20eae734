"""Which columns look personal or secret, and whose values may be written into a suite."""

import re
from collections.abc import Collection, Iterable

from dq.model.names import singular, words
from dq.model.scales import as_datetime, as_number
from dq.profile import words as vocabulary
from dq.profile.patterns import has_email, has_secret
from dq.profile.tally import Tally
from dq.profile.words import is_category, is_flag

_PERSONAL_VALUE = re.compile(
    r"\+[0-9][0-9 ().-]{7,}|\(?[0-9]{3}\)?[ .-]?[0-9]{3}[ .-][0-9]{4}"  # phones
    r"|[0-9]{3}-[0-9]{2}-[0-9]{4}"  # social security numbers
    r"|[3-6][0-9]{3}([ -]?[0-9]{4}){3}|[A-Z]{2}[0-9]{2}( ?[A-Z0-9]){11,30}"  # cards and IBANs
)
_IP_ADDRESS = re.compile(r"[0-9]{1,3}(\.[0-9]{1,3}){3}")
_NAMES_SOMEONE = re.compile(r"\w (by|to|for|from|with|on) [A-Z]")  # Assigned to Okonkwo


def is_about_people(table: str, columns: Iterable[str]) -> bool:
    return not vocabulary.PEOPLE.isdisjoint(words(table)) or any(
        re.search("(first|last|sur|user)name|email|birth", "".join(words(name))) for name in columns
    )


def is_of_a_body(table: str, name: str) -> bool:
    """An order names its customer too, and its weight is a parcel's."""
    said = words(table)
    is_of_people = not vocabulary.PEOPLE.isdisjoint(said) and vocabulary.GOODS.isdisjoint(said)
    return is_of_people and not vocabulary.OF_A_BODY.isdisjoint(words(name)[-1:])


def has_personal_name(name: str, about_people: bool) -> bool:
    said = words(name)
    if re.search("(session|tax|vat|national|passport|login|email)id$", "".join(said)):
        return True
    if not said or is_flag(name):
        return False
    if said[-1] in vocabulary.FACTS_ABOUT:
        return is_category(name) and not vocabulary.TRAITS.isdisjoint(said)
    return bool(
        _has_personal_head(said)
        or vocabulary.PERSONAL.intersection(said)
        or vocabulary.PERSONAL_RUN_TOGETHER.search("".join(said))
        or (about_people and said[-1] in vocabulary.PERSONAL_IN_PEOPLE and not is_category(name))
        or (said[-1] == "name" and vocabulary.PEOPLE.intersection(said))
    )


def _has_personal_head(said: list[str]) -> bool:
    """For words with other uses: `pay_rate` is someone's pay, and `pay_button` is a button."""
    *before, head = said
    while before and head in vocabulary.FORMS:
        *before, head = before
    if head in {"cc", "card"}:
        return not vocabulary.OF_A_CARD.isdisjoint(said) or said[-1] == "cc"
    is_of_an_order = head in vocabulary.EARNINGS and {"tax", "discount"}.intersection(before)
    return head in vocabulary.PERSONAL_AS_HEAD and not is_of_an_order


def lists_people(tally: Tally, values: Collection[str]) -> bool:
    """Whether the values are people, as those of `approved_by` are, and not ids of their rows."""
    if not tally.is_text or tally.numbers or tally.moments or tally.nested:
        return False
    return names_people(tally.column.name, values)


def names_people(column: str, values: Collection[str]) -> bool:
    said = words(column)
    if said[1:] and said[-1] == "name":
        said.pop()
    is_done_by = said[-1:] == ["by"] and vocabulary.ARRANGING.isdisjoint(said[-2:])
    named_so = is_done_by or not vocabulary.PEOPLE.isdisjoint(said[-1:])
    people = [value for value in values if _has_given_name(value) or has_email(value)]
    return named_so or len(people) > len(values) / 5


def is_sensitive(tally: Tally, table: str, about_people: bool) -> bool:
    name = tally.column.name
    if has_personal_name(name, about_people) or is_of_a_body(table, name):
        return True
    if lists_people(tally, tally.kept):
        return True
    if not tally.is_text or tally.fields:
        return False
    if tally.holds_email or tally.holds_secret:
        return True
    is_version = "version" in words(name)
    personal = [
        value
        for value in tally.kept
        if _PERSONAL_VALUE.fullmatch(value) or (_IP_ADDRESS.fullmatch(value) and not is_version)
    ]
    if words(name)[-1:] == ["value"]:
        # It holds each attribute in turn, so a few personal values are one whole attribute.
        names = [value for value in tally.kept if _has_given_name(value)]
        return about_people or len(personal + names) > len(tally.kept) / 50
    return len(personal) > len(tally.kept) / 5


def may_list(name: str, values: Collection[str]) -> bool:
    """No list of names is complete, so values are written only when known to be of another kind."""
    if any(map(looks_personal, values)):
        return False
    known = [
        value
        for value in values
        if len(value) < 2 or singular(value.lower()) in vocabulary.CATEGORY_VALUES
    ]
    return is_category(name) or len(known) > len(values) / 2


def looks_personal(value: str) -> bool:
    long_number = as_number(value) is not None and len(value) > 5
    return bool(
        has_email(value)
        or has_secret(value)
        or _PERSONAL_VALUE.fullmatch(value)
        or _IP_ADDRESS.fullmatch(value)
        or _has_given_name(value)
        or _NAMES_SOMEONE.search(value)
        or as_datetime(value)
        or long_number
    )


def _has_given_name(value: str) -> bool:
    """As in `Ann Lee`, `ann.lee` and `Lee, Ann`."""
    parts = re.findall(r"[^\W\d_]+", value.rpartition(",")[2].lower())
    return 0 < len(parts) <= 4 and parts[0] in vocabulary.GIVEN_NAMES
