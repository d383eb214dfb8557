"""The operator's render service: per-tenant fetches, and a pool of resource-limited worker processes."""
