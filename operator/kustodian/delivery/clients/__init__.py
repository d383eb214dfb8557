"""The handles through which delivery accesses the API server."""
