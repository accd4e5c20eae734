"""Delivers a message through Airflow's connections to Slack and to a mail server."""

from airflow.providers.slack.hooks.slack import SlackHook
from airflow.providers.smtp.hooks.smtp import SmtpHook
from slack_sdk.http_retry.builtin_handlers import RateLimitErrorRetryHandler

from dq.alerts.message import Message, email_body, slack_post
from dq.project.routes import Recipient


def deliver(recipient: Recipient, message: Message) -> None:
    if recipient.channel == "slack":
        # Slack takes about one post a second in a channel, and its 429 says how long to wait.
        slack = SlackHook(retry_handlers=[RateLimitErrorRetryHandler(max_retry_count=3)])
        slack.client.chat_postMessage(channel=recipient.address, **slack_post(message))
    else:
        with SmtpHook() as smtp:
            smtp.send_email_smtp(
                to=recipient.address, subject=message.headline, html_content=email_body(message)
            )
