"""What one table's check needs of all the other suites. A run reads it once."""

import datetime as dt
from collections.abc import Mapping
from functools import cache, partial

from dq.project.folder import Project
from dq.project.sensitive import sensitive_in
from dq.project.suites.finding import SuiteFinder
from dq.project.suites.syntax import Syntax


class Surroundings:
    """`sensitive` and `finder` take a source's name. Publishing reads the marks again."""

    def __init__(self, project: Project, date: dt.date, kinds: Mapping[str, Syntax]) -> None:
        self.project = project
        self.sensitive = cache(partial(sensitive_in, project.root))
        self.finder = cache(lambda source: SuiteFinder(project, source, date, kinds))
