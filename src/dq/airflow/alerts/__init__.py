"""Tells a table's owner what broke, once."""

from dq.airflow.alerts.operator import alert_on

__all__ = ["alert_on"]
