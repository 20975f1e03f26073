"""Rewrites the pages of docs/reference."""

from .pages import FOLDER, PAGES, generate

for name in PAGES:
    (FOLDER / name).write_text(generate(name), encoding="utf-8")
