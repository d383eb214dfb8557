"""Downloads files and Helm charts over HTTP and HTTPS."""
