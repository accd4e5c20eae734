"""Results as pages, terminal text and JUnit."""
