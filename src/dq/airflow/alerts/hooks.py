"""Delivers a message through Airflow's connections to Slack and to a mail server."""

from airflow.providers.slack.hooks.slack import SlackHook
from airflow.providers.smtp.hooks.smtp import SmtpHook

from dq.alerts.message import Message, email_body, slack_post
from dq.alerts.routes import Recipient


def deliver(recipient: Recipient, message: Message) -> None:
    if recipient.channel == "slack":
        SlackHook().client.chat_postMessage(channel=recipient.address, **slack_post(message))
    else:
        with SmtpHook() as smtp:
            smtp.send_email_smtp(
                to=recipient.address, subject=message.headline, html_content=email_body(message)
            )
