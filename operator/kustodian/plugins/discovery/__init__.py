"""Finds installed plugins and computes their digests, without running their code."""
