"""The `qview` command. docs/command.md is its manual."""
