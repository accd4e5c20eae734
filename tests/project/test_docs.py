import re
from textwrap import dedent

import pytest

from tests.support.checking import REPOSITORY
from tests.support.examples import WORLD

PAGES = [*REPOSITORY.glob("*.md"), *(REPOSITORY / "docs").glob("*.md")]


def anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_suite_in_the_docs_passes_lint(sqlite):
    blocks = [b.split("```")[0] for page in PAGES for b in page.read_text().split("```yaml")[1:]]
    suites = [b for b in map(dedent, blocks) if re.search("^(columns|checks):", b, re.MULTILINE)]
    for number, content in enumerate(suites):
        folder = "rules" if "applies_to:" in content else "expectations/shop"
        sqlite.write(f"{folder}/shown{number}.yml", content)
    sqlite.write(
        "sources.yml", {name: {"url": sqlite.url} for name in ("shop", "replica", "warehouse")}
    )
    sqlite.write("expectations/shop/orders.yml", "checks: [row_count: 1]")
    (sqlite.root / "plugins").symlink_to(WORLD / "great_expectations/plugins")
    assert suites
    assert sqlite.lint() == []


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_every_link_between_pages_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]+\.md)?(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
