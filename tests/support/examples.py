"""Where the world example lies: in the project, or in tests/world/ after `make remove-examples`."""

import shutil
from pathlib import Path

PROJECT = Path(__file__).parents[2]
WORLD = PROJECT / "tests/world" if (PROJECT / "tests/world").is_dir() else PROJECT


def restore_world(copy):
    """Puts the world example back into a copy of the project, in place of the user's sources."""
    if WORLD != PROJECT:
        shutil.rmtree(copy / "great_expectations/expectations", ignore_errors=True)
        shutil.copytree(WORLD, copy, dirs_exist_ok=True)
        if (settings := copy / ".env.example").exists():
            settings.write_text(settings.read_text().replace("# WORLD_DB_URL=", "WORLD_DB_URL="))
