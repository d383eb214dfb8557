"""The parts of a controller that know no particular kind: event source, cache, work queue and election."""
