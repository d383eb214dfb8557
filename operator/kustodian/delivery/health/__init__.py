"""Health checks, computed from a live object without I/O."""
