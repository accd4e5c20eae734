"""What the user wrote: settings, sources and suites."""
