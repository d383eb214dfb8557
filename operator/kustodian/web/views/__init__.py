"""One module for each page. A view reads its data and returns a `Page`; it never writes."""
