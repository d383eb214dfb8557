"""The values that the delivery packages exchange."""
