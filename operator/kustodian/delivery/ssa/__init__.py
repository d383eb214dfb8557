"""Server-side apply: computes the request body and the managedFields patch for a live object."""
