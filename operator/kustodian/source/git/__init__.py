"""Runs git, and reads commits from the bare repositories in the cache."""
