from decimal import Decimal

import pytest
from markupsafe import Markup, escape

from dq.model.results import Status
from dq.report import rendering
from dq.report.rendering import render


class Text(str):
    pass


@pytest.mark.parametrize(
    "value",
    [
        *(f"a{sign}b" for sign in "&<>'\""),
        *("plain", "two\nlines <b>", Text("<b>"), ["<b>"], b"<b>", Markup("<b>ours</b>")),
        *(7, -0.5, True, Decimal("1.10"), Status.FAIL),
    ],
)
def test_a_value_is_escaped_as_jinja_would(value):
    page = render("notice.html", "", title="", text=value, login=None)
    assert f">{escape(value)}</p>" in page


def test_our_escaping_stands_in_for_jinjas(monkeypatch):
    monkeypatch.setattr(rendering, "escape", lambda _: "ours")
    assert ">ours</p>" in render("notice.html", "", title="", text="<", login=None)
