"""Adds "Data quality" to Airflow's navigation."""

from typing import TYPE_CHECKING

from airflow.plugins_manager import AirflowPlugin

from dq.report.in_airflow import MOUNT

if TYPE_CHECKING:
    from starlette.types import Receive, Scope, Send


async def serve(scope: "Scope", receive: "Receive", send: "Send") -> None:
    # Every Airflow process loads plugins, and only the web server needs the app.
    from dq.airflow.site import app

    await app(scope, receive, send)


class DataQualityPlugin(AirflowPlugin):
    name = "data_quality"
    fastapi_apps = [{"name": "Data quality", "app": serve, "url_prefix": f"/{MOUNT}"}]  # noqa: RUF012
    react_apps = [  # noqa: RUF012
        {
            "name": "Data quality",
            "destination": "nav",
            "url_route": MOUNT,
            "bundle_url": f"{MOUNT}/tab.js",
        }
    ]
