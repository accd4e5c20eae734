from dataclasses import replace
from decimal import Decimal

import pytest

from dq.model.wording import figure, finding, finding_with_values, sentence
from tests.support.made_up import result

(CHECK,) = result(0, "fail").checks


@pytest.mark.parametrize(
    "stored",
    [[], ["Each value must be present in"], ["values must be in ", "t.id", ", $mostly_pct %."]],
    ids=["a plugin's", "cut short", "with a gap"],
)
def test_a_check_with_no_whole_sentence_states_all_of_its_arguments(stored):
    arguments = {"column": "c", "to": "t.id", "mostly": 0.9}
    check = replace(CHECK, expectation="expect_a_match", statement=stored, arguments=arguments)
    assert "".join(sentence(check)) == "Expect a match: column c, to t.id, mostly 0.9."


def test_a_value_is_shown_only_where_it_is_asked_for():
    check = replace(CHECK, observed_value="private")
    assert finding(check) == "1 bad row"
    assert finding_with_values(check) == "1 bad row; observed private"


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (Decimal("34.8429899856938483548"), "34.843"),
        (Decimal("1234.50"), "1,234.50"),
        (Decimal("100.00000000012345678"), "100.0000000001235"),
        (Decimal("99.99999999612345"), "99.999999996123"),
        (1.8e18, "1,800,000,000,000,000,000"),
        (2.5e-7, "0.00000025"),
        (1e300, "1e+300"),
        (3.0, "3"),
    ],
)
def test_a_figure_is_short_and_never_rounded_to_a_round_number(value, text):
    assert figure(value) == text
