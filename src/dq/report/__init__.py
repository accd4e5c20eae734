"""The report: a static site, built from the history, on disk and in S3."""

from dq.report import addresses
from dq.report.pages import front_page
from dq.report.publishing import update_sites
from dq.report.sites import LocalSite, S3Site, Site, configured_sites

__all__ = [
    "LocalSite",
    "S3Site",
    "Site",
    "addresses",
    "configured_sites",
    "front_page",
    "update_sites",
]
