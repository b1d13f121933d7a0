"""Prints the tables of docs/accuracy.md. scripts/accuracy installs what it needs, and runs it."""

from .tables import main

main()
