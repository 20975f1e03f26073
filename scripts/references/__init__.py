"""Generates the pages of docs/reference. `make docs` runs it."""
