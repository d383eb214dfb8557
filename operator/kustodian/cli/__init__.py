"""Argument parsing and output. Each command defers its imports until it runs, to keep startup fast."""
