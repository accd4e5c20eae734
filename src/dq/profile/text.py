"""The form of a column's text: a format or a code's shape, or else its letter case and length."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise

from dq.model.wording import counted
from dq.profile import patterns
from dq.profile.draft import Proposal, brittle, guess
from dq.profile.margins import share_expected
from dq.profile.tally import Tally
from dq.profile.words import is_identifier

_MIN_FOR_LENGTH = 3


def text_guesses(tally: Tally, is_closed: bool) -> Iterator[Proposal]:
    """Where the set of values is closed, a value that was cut off shows as a new one."""
    if not tally.is_telling:
        return
    if form := _encoding(tally) or _format(tally) or _code(tally):
        yield form
        return
    if pattern := _digits(tally):
        yield pattern
    elif pattern := _letter_case(tally):
        yield brittle(pattern)
    if not is_closed and (length := _length(tally)):
        yield length if "max_value" in length.arguments else brittle(length)
    elif not pattern and tally.misses.get("not blank") == tally.nulls == tally.lengths[0] == 0:
        yield guess("not_blank", f"all {counted(tally.values, 'value')}")


def _encoding(tally: Tally) -> Proposal | None:
    evidence = f"all {counted(tally.values, 'value')}"
    if tally.lengths[0]:
        return None
    if tally.fields is not None:
        return guess("expect_column_values_to_be_json_parseable", evidence)
    if len(tally.date_formats) == 1:
        kind = "expect_column_values_to_match_strftime_format"
        return guess(kind, evidence, strftime_format=tally.date_formats[0])
    return None


def _format(tally: Tally) -> Proposal | None:
    name = min(patterns.FORMATS, key=tally.missing)
    return _nearly_all(tally, name, patterns.FORMATS[name], exceptions=0.02)


def _code(tally: Tally) -> Proposal | None:
    """Words fit one shape by chance. Codes have digits, or one length."""
    shapes, lengths = tally.shapes or set(), tally.lengths.keys() - {0}
    regex = None
    if not tally.missing("hex") and len(lengths) == 1 and tally.missing("digits"):
        regex = f"^[0-9a-f]{{{max(lengths)}}}$"
    elif len(tally.kept) < 3 or any("Aa" in shape for shape in shapes):
        return None
    elif len(shapes) == 1 or (tally.missing("digits") and all("9" in shape for shape in shapes)):
        regex = patterns.of_shapes(shapes, filter(None, tally.kept))
    return _matches(tally, regex, f"all {counted(tally.filled, 'value')}") if regex else None


def _digits(tally: Tally) -> Proposal | None:
    return _nearly_all(tally, "digits", patterns.DIGITS, exceptions=0.02)


def _letter_case(tally: Tally) -> Proposal | None:
    name = min(patterns.CASES, key=tally.missing)
    regex = patterns.CASES[name]
    return _nearly_all(tally, name, regex if tally.padded else patterns.unpadded(regex), 0.1)


def _nearly_all(tally: Tally, name: str, regex: str, exceptions: float) -> Proposal | None:
    misses = tally.missing(name)
    if not misses:
        return _matches(tally, regex, f"{name}: all {tally.filled:,}")
    if misses <= tally.filled * exceptions and (mostly := share_expected(misses, tally.values)):
        evidence = f"{name}: {tally.filled - misses:,} of {tally.filled:,}"
        return _matches(tally, regex, evidence, mostly=mostly)
    return None


def _matches(tally: Tally, regex: str, evidence: str, **allowance: Decimal) -> Proposal:
    return guess(
        "matches", evidence, regex=f"^$|{regex}" if tally.lengths[0] else regex, **allowance
    )


def _length(tally: Tally) -> Proposal | None:
    """A floor, because text that was cut off is short. The schema limits the other end."""
    lengths = sorted(tally.lengths)
    shortest, evidence = lengths[0], f"the shortest has {lengths[0]}"
    if len(lengths) == 1 and len(tally.kept) >= 10 and " " not in "".join(tally.kept):
        evidence = f"all {counted(tally.values, 'value')}"
        return guess("length", evidence, min_value=shortest, max_value=shortest)
    counts_up = is_identifier(tally.column.name) and tally.numbers and len(lengths) > 1
    if tally.values < _MIN_FOR_LENGTH or counts_up:
        return None
    if tally.values < 100 or (tally.all_kept and len(tally.kept) < 20):
        floor = round(shortest * 0.7)
        return guess("length", evidence, min_value=floor) if floor > 1 else None
    floor, shorter = shortest, 0
    for length, longer in pairwise(lengths):
        if shorter + tally.lengths[length] > tally.values / 100:
            break
        floor, shorter = longer, shorter + tally.lengths[length]
    if floor < 2:
        return None
    # Where many values are as short as the shortest, a shorter one is unlikely.
    if not shorter and tally.lengths[shortest] >= 10:
        return guess("length", evidence, min_value=floor)
    evidence = f"shorter: {shorter:,} of {tally.values:,}" if shorter else evidence
    return guess("length", evidence, min_value=floor, mostly=share_expected(shorter, tally.values))
