"""The report inside Airflow, as each colleague meets it in a browser."""

import html
import re
import secrets
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support.stacks import CITY, DAG, OTHERS, log_in, run_id_in

pytestmark = pytest.mark.docker


def add_user(stack, role):
    name, password = f"user-{secrets.token_hex(4)}", secrets.token_hex(8)
    person = {"first_name": "A", "last_name": "Colleague", "email": f"{name}@example.com"}
    user = {"username": name, "password": password, "roles": [{"name": role}], **person}
    stack.api.post("/auth/fab/v1/users", json=user).raise_for_status()
    return name, password


def add_role(stack, *readable):
    name = f"role-{secrets.token_hex(4)}"
    actions = [{"action": {"name": "can_read"}, "resource": {"name": each}} for each in readable]
    stack.api.post("/auth/fab/v1/roles", json={"name": name, "actions": actions}).raise_for_status()
    return name


@pytest.fixture(scope="module")
def red(stack):
    """A run on bad rows, which a run on good ones has followed."""
    with stack.bad_rows():
        run_id = run_id_in(stack.make("run", ok=False))
    healed = stack.trigger()
    assert stack.wait(healed) == "success"
    (link,) = set(re.findall(r"Report: (http[^\s']+)", stack.log(run_id, CITY)))
    return SimpleNamespace(id=run_id, healed=healed, link=link)


def test_bad_rows_turn_the_run_red_and_heal(stack, red):
    tasks = stack.tasks(red.id)
    assert stack.runs()[red.id] == "failed"
    assert (tasks[CITY]["state"], tasks[CITY]["try_number"]) == ("failed", 1)
    assert {tasks[task]["state"] for task in [*OTHERS, "alert"]} == {"success"}
    assert "world_db.city: fail: " in stack.log(red.id, CITY)
    assert "CountryCode: references: 2 bad rows" in stack.log(red.id, CITY)
    assert "Failing: world_db.city" in stack.log(red.id, "alert")
    assert "Atlantis" not in stack.log(red.id, CITY) + stack.log(red.id, "alert")
    assert "Recovered: world_db.city" in stack.log(red.healed, "alert")


@pytest.mark.parametrize("role", ["Viewer", "User"])
def test_a_logged_out_colleague_follows_a_link_to_that_runs_rows(stack, red, page, role):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    report = page.frame_locator("iframe")
    page.goto(red.link)
    log_in(page, stack, add_user(stack, role))
    expect(report.get_by_role("cell", name="ATL", exact=True).first).to_be_attached()

    report.get_by_role("link", name=red.id).click()
    page.wait_for_url(f"{stack.url}/dags/great_expectations_dag/runs/*")
    expect(page.locator("iframe")).to_have_count(0)

    city = report.get_by_role("link", name=re.compile(r"\bcity$")).first
    for _ in range(2):
        page.get_by_role("link", name="Data quality", exact=True).click()
        expect(report.get_by_role("link", name=re.compile(r"\bcountry$")).first).to_be_visible()
        city.click()
        page.wait_for_url("**/tables/world_db/city/index.html")
    assert not [url for url in requested if not url.startswith((stack.url, "data:", "blob:"))]


def test_a_tasks_button_leads_to_its_own_result_even_with_no_storage(stack, red):
    links = stack.get(f"{DAG}/dagRuns/{red.id}/taskInstances/{CITY}/links")["extra_links"]
    assert links == {"Data quality report": red.link}
    with stack.stopped("minio"):
        result = stack.api.get(red.link.partition("/plugin/data-quality")[2])
    assert ">ATL<" in result.raise_for_status().text


def test_each_query_on_a_page_runs_as_it_is(stack, red):
    page = stack.api.get("/data-quality/tables/world_db/city/index.html").raise_for_status().text
    queries = [
        html.unescape(each) for each in re.findall(r"(?s)</figcaption><pre>(.*?)</pre>", page)
    ]
    assert all(stack.call("scripts/mysql", typed=query) for query in queries)
    assert queries or "sample world" in stack.first_output
    assert stack.call("scripts/mysql", typed="SELECT CHAR_LENGTH('ó'), _latin1 X'F3'") == "1\tó\n"


def test_a_right_to_one_dag_does_not_open_the_report(stack, page):
    role = add_role(stack, "Website", "Plugins", "DAG:great_expectations_dag")
    asked = f"{stack.url}/data-quality/tables/world_db/city/index.html"
    page.goto(asked)
    log_in(page, stack, add_user(stack, role))
    expect(page.get_by_text("may view all DAGs")).to_be_visible()
    assert page.url == asked
    assert page.goto(f"{asked}?dag_id=great_expectations_dag").status == 403
    page.goto(f"{stack.url}/plugin/data-quality")
    expect(page.frame_locator("iframe").get_by_text("may view all DAGs")).to_be_visible()


def heading(page):
    return page.frame_locator("iframe").get_by_role("heading", level=1)


def follow(page, link):
    """Returns the address and the heading of the page that it leads to."""
    before = page.url
    link.first.click()
    page.wait_for_url(lambda url: url != before)
    shown = page.url.replace("/plugin/data-quality", "")
    page.wait_for_function(
        """url => { const page = document.querySelector("iframe")?.contentDocument;
            return page?.URL.startsWith(url) && page.readyState == "complete" }""",
        arg=shown,
    )
    return page.url, heading(page).text_content()


def test_back_and_forward_walk_the_reports_pages_even_after_a_reload(stack, page):
    report = page.frame_locator("iframe")
    page.goto(f"{stack.url}/dags")
    log_in(page, stack)
    links = [
        page.get_by_role("link", name="Data quality", exact=True),
        report.get_by_role("link", name=re.compile(r"\bcity$")),
        report.get_by_role("link", name="All runs"),
        report.locator(".result > a"),
    ]
    page.wait_for_url(f"{stack.url}/dags*")
    steps = [follow(page, link) for link in links]
    page.reload()

    def expect_step(address, title):
        expect(page).to_have_url(address)
        expect(heading(page)).to_have_text(title)
        expect(report.locator(":target")).to_have_count(int("#" in address))

    for step in reversed(steps):
        expect_step(*step)
        page.go_back()
    expect(page.locator("iframe")).to_have_count(0)
    for step in steps:
        page.go_forward()
        expect_step(*step)


def test_back_returns_to_the_same_place_on_a_page(stack, page):
    page.set_viewport_size({"width": 1000, "height": 300})
    page.goto(f"{stack.url}/plugin/data-quality")
    log_in(page, stack)
    last_table = page.frame_locator("iframe").locator("a.name").last
    expect(last_table).not_to_be_in_viewport()
    last_table.scroll_into_view_if_needed()
    follow(page, last_table)
    page.go_back()
    expect(last_table).to_be_in_viewport()


def test_a_session_that_ends_in_the_tab_leads_to_a_login_and_on_to_the_page(stack, page):
    report = page.frame_locator("iframe")
    page.goto(f"{stack.url}/plugin/data-quality/data-quality/tables/world_db/city/runs-1.html")
    log_in(page, stack)
    link = report.get_by_role("link", name="world_db.city", exact=True)
    expect(link).to_be_visible()
    # Or else one of Airflow's own requests would be the one to ask for the login.
    page.route(re.compile(r"/(ui|api/v2)/(?!auth/login)"), lambda route: route.abort())
    page.context.clear_cookies()
    link.click()
    expect(page.locator("#username")).to_be_visible()
    page.unroute_all()
    log_in(page, stack)
    expect(report.get_by_role("link", name="All runs")).to_be_visible()
    assert page.url.endswith("/plugin/data-quality/data-quality/tables/world_db/city/index.html")
