"""Write, audit, publish: a file reaches its table only if the table would pass its suite.

Importing this is quick. The work is in `dq.load.workflow`.
"""

from dq.load.inbox import Inbox
from dq.load.outcome import Load, Mode

__all__ = ["Inbox", "Load", "Mode"]
