"""Results, names, errors and values. It imports nothing else of dq."""
