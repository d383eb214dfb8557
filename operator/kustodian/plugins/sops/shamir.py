"""Recovers a data key from the Shamir shares of its key groups."""

from collections.abc import Iterable
from functools import cache


def combine_shares(shares: Iterable[bytes]) -> bytes:
    """Return the secret by Lagrange interpolation of `shares` at x = 0, with one polynomial per byte.

    A share is the y value of each polynomial, followed by its x coordinate.
    """
    powers, logs = _build_field_tables()
    points = {share[-1]: share[:-1] for share in shares}
    secret = bytearray(min(map(len, points.values())))
    for x, y_values in points.items():
        log_weight = sum(logs[other_x] - logs[other_x ^ x] for other_x in points if other_x != x)
        for index, y in enumerate(y_values[: len(secret)]):
            secret[index] ^= y and powers[(logs[y] + log_weight) % 255]
    return bytes(secret)


@cache
def _build_field_tables() -> tuple[list[int], list[int]]:
    """Return the powers of the generator 3 in the AES field GF(2^8), and the logarithms to that base."""
    powers, logs = [1], [0] * 256
    for exponent in range(1, 255):
        previous = powers[-1]
        powers.append(previous ^ (previous << 1) ^ (0x11B if previous & 0x80 else 0))
        logs[powers[-1]] = exponent
    return powers, logs
