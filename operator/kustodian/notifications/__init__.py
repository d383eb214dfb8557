"""Formats and sends a batch of events as one message, with one file for each channel."""
