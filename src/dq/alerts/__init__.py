"""Decides who is told what about a run, and tells them once."""
