"""Fills the report's templates, and escapes all that goes into them."""

import hashlib
import re
from functools import lru_cache
from typing import Any

import jinja2
from markupsafe import Markup, escape

from dq.history.trends import PERIOD
from dq.model import wording
from dq.model.results import now
from dq.report import addresses, charts

_HAS_MEANING = re.compile("[&<>'\"]")


class _Context(jinja2.runtime.Context):
    def call(self, function: Any, /, *given: Any, **named: Any) -> Any:
        """Jinja's own asks each function whether it wants the context, and none here does."""
        named.pop("_block_vars", None)
        named.pop("_loop_vars", None)
        return function(*given, **named)


def _escaped(value: object) -> str:
    """Jinja's own makes a new Markup of each piece, though it only joins the pieces."""
    if type(value) is Markup or (type(value) is str and not _HAS_MEANING.search(value)):
        return value
    return str(value) if type(value) in {int, float} else escape(value)


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("dq.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.context_class = _Context
# Jinja's own also looks among a value's items, which takes a tenth of a page's time.
_templates.getattr = getattr  # type: ignore[assignment]
_templates.globals |= {
    "addresses": addresses,
    "cached": lru_cache(maxsize=1024),
    "charts": charts,
    "counted": wording.counted,
    "of_load": wording.of_load,
    "PERIOD": PERIOD,
    "restarted": wording.restarted,
}
_templates.filters |= {
    "arrivals": wording.arrivals,
    "why_ended": wording.why_ended,
    "as_text": wording.as_text,
    "carried": wording.carried,
    "differences": wording.differences,
    "expected": wording.expected,
    "figure": wording.figure,
    "sentence": wording.sentence,
    "span": wording.span,
    "found": wording.found,
    "moment": wording.moment,
    "when": wording.when,
    "hidden_columns": wording.hidden_columns,
    "row_changes": wording.row_changes,
    "tally": wording.tally,
    "told": wording.told,
    "anchor": lambda check: f"check-{hashlib.sha256(check.id.encode()).hexdigest()[:10]}",
}
parts: Any = _templates.get_template("parts.html").module
_templates.globals |= {"parts": parts, "STYLE": _templates.get_template("style.css").module}
# Compiled now, so that the tasks which fork from a worker need not each do it.
for _name in _templates.list_templates():
    _compiled = _templates.get_template(_name).root_render_func
    # Jinja has no hook for this.
    _compiled.__globals__["escape"] = _escaped


def render(template: str, address: str, **context: Any) -> str:
    page = {"root": "../" * address.count("/"), "built": now()}
    return _templates.get_template(template).render(page | context)
