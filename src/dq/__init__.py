"""Data quality checks for MySQL."""
