"""asyncio primitives that do not depend on Kubernetes: backoff, a fair semaphore and task groups."""
