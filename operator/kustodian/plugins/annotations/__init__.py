"""The annotations that carry build state between the engine and a plugin."""
