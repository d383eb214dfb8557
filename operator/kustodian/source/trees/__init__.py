"""The `Tree` interface through which the engine reads its input, and the trees that need no git."""
