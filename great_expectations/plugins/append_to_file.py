"""An example action. To use it, add this to a source in sources.yml:

actions:
  - {type: append_to_file, path: checks.jsonl}
"""

import json
from pathlib import Path
from typing import Literal

from great_expectations.checkpoint import ValidationAction


class AppendToFile(ValidationAction):
    """Appends a line of JSON for each table that was checked."""

    type: Literal["append_to_file"] = "append_to_file"
    path: Path

    def run(self, checkpoint_result, action_context=None):
        with self.path.open("a", encoding="utf-8") as file:
            for result in checkpoint_result.run_results.values():
                line = {"table": result.asset_name, "success": result.success, **result.statistics}
                print(json.dumps(line), file=file)
        return {"path": str(self.path)}
