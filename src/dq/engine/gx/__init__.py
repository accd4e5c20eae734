"""All that imports Great Expectations."""
