from decimal import Decimal

from hypothesis import example, given, settings
from hypothesis import strategies as st

from dq.profile.draft import Draft, Proposal, guess
from dq.project.yaml_file import read_yaml

AWKWARD = [
    "NO",
    "null",
    "00501",
    "1e3",
    "1d",
    "~",
    "",
    " a",
    "a  b ",
    "a: #b",
    "2020-01-01",
    "=",
    "\\",
]
AWKWARD += [
    "\0\x1b\x7f\x85",
    "a\r\n\tb",
    "\u2028\u200b\xa0\ufeff",
    "😀\U000e0001",
    "long " * 40 + "x",
]
TEXT = st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8"), max_size=5)
NUMBER = st.integers() | st.decimals(-(10**30), 10**30, places=8)


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(name=TEXT, values=st.lists(TEXT | NUMBER | st.booleans(), max_size=25))
@example(name="long " * 40, values=[*AWKWARD, *[Decimal("0.10")] * 2, Decimal("1E+3")])
def test_names_and_values_read_back_exactly(tmp_path_factory, name, values):
    proposals = [
        guess("in_set", name, value_set=values).under(name),
        Proposal("in_set", {"value_set": values}, name, column=name, disabled=True),
        Proposal("in_set", {"value_set": values}, name, column=f"{name}2", disabled=True),
        Proposal("not_null", column=f"{name}3"),
    ]
    path = tmp_path_factory.getbasetemp() / "draft.yml"
    text = Draft("t", 1, [name], proposals).as_suite("t")
    path.write_text(text, "utf-8")

    assert all(line.isprintable() for line in text.split("\n"))
    assert read_yaml(path).content == {
        "sensitive": [name],
        "columns": {
            name: [{"in_set": {"value_set": values, "severity": "warning"}}],
            f"{name}3": ["not_null"],
        },
    }


def test_a_long_list_is_broken_between_its_values():
    cities = [f"New York {n}" for n in range(12)]
    text = Draft("t", 1, [], [guess("in_set", "all 12", value_set=cities).under("c")]).as_yaml()
    assert "    - in_set:  # all 12\n        value_set: [New York 0, " in text
    assert all(city in text for city in cities)
    assert max(map(len, text.splitlines())) <= 100
