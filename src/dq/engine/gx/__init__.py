"""All that imports Great Expectations."""

from dq.engine.gx_import import import_gx

import_gx()
