from dataclasses import replace

import pytest

from dq.model.wording import finding, finding_with_values, sentence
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
