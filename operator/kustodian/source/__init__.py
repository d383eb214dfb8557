"""Fetches and caches the inputs of a render, and presents them as read-only file trees."""
