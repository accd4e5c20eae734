"""`dq check --alert`, Apprise URLs and the heartbeat, against a local server."""

import logging

import pytest

from dq.alerts.message import Line, Message
from dq.alerts.services import notify
from dq.project.routes import Route
from tests.support.alert_servers import webhook
from tests.support.stored import held_by

SECRET = "s3cr3t-t0ken"


@pytest.fixture
def hook():
    with webhook() as server:
        yield server


def test_the_command_tells_once_what_it_checked_and_keeps_its_secrets(sqlite, hook):
    def check(*arguments):
        hook.posts.clear()
        ended = sqlite.dq(
            "check",
            *arguments,
            HOOK=f"json://{hook.place}/{SECRET}",
            DQ_HEARTBEAT_URL=f"http://{hook.place}/{SECRET}",
        )
        assert SECRET not in ended.stdout + ended.stderr
        return ended, "".join(post["message"] for post in hook.posts)

    sqlite.write("alerts.yml", "ann:\n  url: ${HOOK}")
    for name in "tu":
        sqlite.table("id INT PRIMARY KEY, c TEXT", [(1, None)], name)
        sqlite.suite("columns: {c: [not_null: {owner: ann}]}", name)

    hook.status = 500
    ended, _ = check("--alert")
    assert ended.returncode == 2
    assert "the alert to url ${HOOK} was not delivered: JSON answered 500" in ended.stderr
    assert "DQ_HEARTBEAT_URL answered 500" in ended.stderr

    hook.status = 200
    ended, heard = check("--alert")
    assert (ended.returncode, heard.count("Failing: ")) == (1, 2)
    sqlite.sql("UPDATE t SET c = 'a'")
    ended, heard = check("db.t", "--alert")
    assert (ended.returncode, "Recovered: db.t" in heard, "db.u" in heard) == (0, True, False)
    assert check("db.t")[1] == ""
    assert "cannot go with --no-report" in check("--alert", "--no-report")[0].stderr
    assert hook.beats == [f"/{SECRET}"] * 3
    stored = (path for path in (sqlite.root / "uncommitted").rglob("*") if path.is_file())
    assert not any(SECRET.encode() in held_by(path) for path in stored)


def test_a_project_that_cannot_be_read_is_an_alert(sqlite, hook):
    sqlite.write("sources.yml", "[broken")
    assert sqlite.dq("check", "--alert", DQ_ALERT_URL=f"json://{hook.place}").returncode == 2
    assert "Could not check: dq check: " in hook.posts[0]["message"]


@pytest.mark.parametrize("route", [f"{{url: {SECRET}}}", f"{{url: 'nosuch://{SECRET}'}}"])
def test_lint_finds_a_wrong_url_and_does_not_quote_it(sqlite, route):
    sqlite.suite("columns: {c: [not_null]}")
    sqlite.write("alerts.yml", f"ann: {route}\nbob: {{url: '${{UNSET}}'}}")
    ended = sqlite.dq("lint")
    assert (ended.returncode, ended.stdout.count("alerts.yml")) == (2, 1)
    assert SECRET not in ended.stdout + ended.stderr


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_names_stay_text_and_a_long_message_fits(hook, monkeypatch, caplog, form):
    from apprise.plugins.discord import NotifyDiscord

    monkeypatch.setattr(NotifyDiscord, "notify_url", f"http://{hook.place}")
    caplog.set_level(logging.DEBUG)
    name = "@everyone <@123> <at>bob</at> [x](http://e) <b>"
    (recipient,) = Route(url=f"discord://1234567890/{SECRET}?format={form}").recipients
    notify(recipient, Message.about("d", [Line("Failing", name)] * 300, "http://report/a_b"))
    (post,) = hook.posts
    text = post.get("content") or post["embeds"][0]["description"]
    assert len(text) <= 2000
    assert "of 300 in all" in text
    assert "http://report/a_b" in text
    assert not any(part in text for part in ("@everyone", "<@", "<at>", "[x](", "<b>"))
    assert SECRET not in caplog.text + repr(recipient)
