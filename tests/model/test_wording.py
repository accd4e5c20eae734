from dataclasses import replace

import pytest

from dq.model.wording import expected, finding, finding_with_values
from tests.support.made_up import result

(CHECK,) = result(0, "fail").checks


@pytest.mark.parametrize(
    ("kind", "arguments", "words"),
    [
        ("values_to_be_in_set", {"value_set": ["a", "b"]}, 'among ["a", "b"]'),
        ("values_to_not_be_in_set", {"value_set": [1]}, "none of [1]"),
        ("distinct_values_to_contain_set", {"value_set": [1]}, "all of [1]"),
        ("values_to_not_match_regex", {"regex": "x" * 201}, f"not to match {'x' * 200}…"),
        (
            "values_to_be_between",
            {"min_value": 0, "strict_min": True, "max_value": 9, "mostly": 0.9},
            "above 0, at most 9, in 90% of rows",
        ),
    ],
)
def test_what_a_check_expects_is_said_in_a_few_words(kind, arguments, words):
    check = replace(CHECK, expectation=f"expect_column_{kind}", arguments=arguments)
    assert expected(check) == words


def test_a_value_is_shown_only_where_it_is_asked_for():
    check = replace(CHECK, observed_value="private")
    assert finding(check) == "1 bad row"
    assert finding_with_values(check) == "1 bad row; observed private"
