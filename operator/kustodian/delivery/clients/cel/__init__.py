"""Health checks in CEL, evaluated in a separate process with bounded CPU time and memory."""
