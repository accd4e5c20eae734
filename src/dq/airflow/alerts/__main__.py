"""Sends a trial alert to every recipient."""

import sys

from dq.airflow.alerts.hooks import deliver
from dq.alerts.message import Line, Message
from dq.alerts.sending import send_trial
from dq.model.errors import DqError
from dq.project.routes import DefaultRoute, owners_routes, recipients_of
from dq.project.settings import Settings
from dq.report.in_airflow import report_address


def main() -> int:
    settings = Settings.from_env()
    routes = [DefaultRoute.from_env(), *owners_routes(settings.root).values()]
    line = Line("Trial", "alerts reach you here. Nothing is wrong.")
    message = Message("Data quality: a trial alert", [line], report_address(settings))
    failed = False
    for recipient in recipients_of(*routes):
        try:
            send_trial(recipient, message, deliver)
        except DqError as error:
            failed = True
            print(f"Error: {error}", file=sys.stderr)
        else:
            print(f"Sent to {recipient}.")
    return int(failed)


try:
    sys.exit(main())
except DqError as error:
    sys.exit(f"Error: {error}")
