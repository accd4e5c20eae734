"""From a broken check to its cause: its bad rows, and what sets them apart."""
