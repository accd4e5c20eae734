"""Sends a trial alert to every recipient."""

import sys

from dq.airflow.addresses import report_address
from dq.airflow.alerts.channels import send
from dq.airflow.alerts.message import Line, Message
from dq.airflow.alerts.routes import default_route, owners_routes
from dq.model.errors import DqError
from dq.project.settings import Settings


def main() -> int:
    settings = Settings.from_env()
    routes = [default_route(), *owners_routes(settings.root).values()]
    line = Line("Trial", "alerts reach you here. Nothing is wrong.")
    message = Message("Data quality: a trial alert", [line], report_address(settings))
    failed = False
    for recipient in sorted({recipient for route in routes for recipient in route.recipients}):
        try:
            send(recipient, message)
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
