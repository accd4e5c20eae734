"""An SMTP server, and HTTP servers that keep the rules of Slack and of the paging services."""

import email
import email.policy
import json
import math
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from aiosmtpd.controller import Controller

from tests.support.servers import free_port

SLACK_TOKEN = "xoxb-for-the-tests"
PAGER_KEY = "key-for-the-tests"


def slack_refusal(post):
    blocks = post.get("blocks", [])
    limits = {"header": 150, "section": 3000, "context": 3000}
    if not post.get("channel"):
        return "channel_not_found"
    if len(post.get("text", "")) > 4000:
        return "msg_too_long"
    if len(blocks) > 50:
        return "invalid_blocks"
    for block in blocks:
        texts = block["elements"] if block["type"] == "context" else [block["text"]]
        if len(texts) > 10 or not all(0 < len(t["text"]) <= limits[block["type"]] for t in texts):
            return "invalid_blocks"
        if block["type"] == "header" and block["text"]["type"] != "plain_text":
            return "invalid_blocks"
    return "msg_blocks_too_long" if len(json.dumps(blocks, ensure_ascii=False)) > 13000 else None


class Slack(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), SlackHandler)
        self.posts = []
        self.refusals_left = 0
        self.retry_after = 0
        self.limited_until = 0
        self.rate_limited = 0

    @property
    def connection(self):
        extra = {"base_url": f"http://127.0.0.1:{self.server_port}/api/"}
        return json.dumps({"conn_type": "slack", "password": SLACK_TOKEN, "extra": extra})

    def take(self):
        """The channel and the whole text of each post since the last call."""
        posts, self.posts = self.posts, []
        return [(post["channel"], json.dumps(post, ensure_ascii=False)) for post in posts]

    def only_post(self):
        ((_, text),) = self.take()
        return text


class SlackHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        post = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, error = 200, slack_refusal(post)
        if self.server.retry_after:
            self.server.limited_until = time.monotonic() + self.server.retry_after
            self.server.retry_after = 0
        wait = math.ceil(self.server.limited_until - time.monotonic())
        if self.path != "/api/chat.postMessage":
            error = "unknown_method"
        elif self.headers["Authorization"] != f"Bearer {SLACK_TOKEN}":
            error = "invalid_auth"
        elif self.server.refusals_left:
            self.server.refusals_left -= 1
            status, error = 503, "service_unavailable"
        elif wait > 0:
            self.server.rate_limited += 1
            status, error = 429, "ratelimited"
        if not error:
            self.server.posts.append(post)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        if status == 429:
            self.send_header("Retry-After", str(wait))
        self.end_headers()
        self.wfile.write(json.dumps({"ok": not error, "error": error}).encode())

    def log_message(self, *_):
        pass


@contextmanager
def slack_server():
    with Slack() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


class Mailbox:
    def __init__(self, port):
        extra = {"from_email": "dq@example.com", "disable_ssl": True, "disable_tls": True}
        self.connection = json.dumps(
            {"conn_type": "smtp", "host": "127.0.0.1", "port": port, "extra": extra}
        )
        self.mails = []

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.mails.append((envelope.rcpt_tos, mail))
        return "250 OK"

    def take(self):
        mails, self.mails = self.mails, []
        return mails


@contextmanager
def smtp_server():
    port = free_port()
    mailbox = Mailbox(port)
    controller = Controller(mailbox, hostname="127.0.0.1", port=port, ready_timeout=60)
    controller.start()
    yield mailbox
    controller.stop()


class WebhookHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.beats.append(self.path)
        self.answer()

    def do_POST(self):
        post = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.posts.append(post)
        self.answer()

    def answer(self):
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def webhook():
    """Keeps each POST that it accepts in `posts`, and the path of each GET in `beats`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), WebhookHandler) as server:
        server.posts, server.beats, server.status = [], [], 200
        server.place = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


class PagerHandler(BaseHTTPRequestHandler):
    """PagerDuty's Events API, the Alert API of Opsgenie and Jira, and Splunk On-Call's endpoint."""

    def do_POST(self):
        post = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        service, *path = urlsplit(self.path).path.strip("/").split("/")
        status = 429 if self.server.calls_left == 0 else getattr(self, service)(post, path)
        self.server.calls_left -= 1
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps({"requestId": secrets.token_hex(8)}).encode())

    def pagerduty(self, post, _):
        key = post.get("dedup_key")
        if post["event_action"] == "resolve":
            self.server.open.pop(key, None)
            return 202 if key else 400
        if len(post["payload"]["summary"]) > 1024 or len(key or "") > 255:
            return 400
        return self.opened(key, post["payload"]["summary"], 202)

    def opsgenie(self, post, path):
        if self.headers["Authorization"] != f"GenieKey {PAGER_KEY}":
            return 401
        if not path:
            return self.opened(post.get("alias"), post["description"], 202)
        # It works later, so a close is taken even if it names no alert. A request's id names none.
        if path[1] == "close" and self.path.endswith("?identifierType=alias"):
            self.server.open.pop(path[0], None)
        return 202

    jira = opsgenie

    def splunk(self, post, _):
        if post["message_type"] == "RECOVERY":
            self.server.open.pop(post["entity_id"], None)
        elif post["message_type"] in {"CRITICAL", "WARNING"}:
            self.opened(post["entity_id"], post["state_message"], 200)
        return 200

    def opened(self, key, text, status):
        key = key or secrets.token_hex(8)
        self.server.pages += key not in self.server.open
        self.server.open.setdefault(key, text)
        return status

    def log_message(self, *_):
        pass


@contextmanager
def pager(monkeypatch):
    """Stands in for all four. `open` has their incidents, and `pages` counts all that opened."""
    from apprise.plugins import jira, opsgenie, pagerduty, splunk

    with ThreadingHTTPServer(("127.0.0.1", 0), PagerHandler) as server:
        server.open, server.pages, server.calls_left = {}, 0, math.inf
        here = f"http://127.0.0.1:{server.server_port}"
        for name, regions in {
            "pagerduty": pagerduty.PAGERDUTY_API_LOOKUP,
            "opsgenie": opsgenie.OPSGENIE_API_LOOKUP,
            "jira": jira.JIRA_API_LOOKUP,
        }.items():
            for region in regions:
                monkeypatch.setitem(regions, region, f"{here}/{name}")
        monkeypatch.setattr(splunk.NotifySplunk, "notify_url", f"{here}/splunk")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
