"""Converts the `identity` and `known_hosts` that Flux accepts to the forms that OpenSSH reads."""

import re

_HOST_LIST = re.compile(rb"(?m)^([ \t]*(?:@\S+[ \t]+)?)(\S+)")
_HOST_AND_PORT = re.compile(rb"(!?)(?:\[([^\]]+)\]|([^:\[|]+)):([0-9]+)")


def convert_identity(identity: bytes) -> bytes:
    """Return the PEM private key `identity` as OpenSSH reads it. Raise ValueError if it is no private key."""
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization

    pem = b"".join(
        line.strip() + b"\n" for line in identity[max(identity.find(b"-----BEGIN"), 0) :].splitlines()
    )
    try:
        if b"BEGIN OPENSSH" in pem:
            serialization.load_ssh_private_key(pem, None, unsafe_skip_rsa_key_validation=True)
            return pem
        key = serialization.load_pem_private_key(pem, None, unsafe_skip_rsa_key_validation=True)
    except TypeError, UnsupportedAlgorithm:
        # ssh decrypts a key with a passphrase: the key sets the cost, and a subprocess can be cancelled.
        return pem
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    )


def convert_known_hosts(known_hosts: bytes) -> bytes:
    """Return `known_hosts` with each `host:port` as `[host]:port`, and without the default port."""
    return _HOST_LIST.sub(
        lambda line: line[1] + b",".join(map(_convert_host, line[2].split(b","))), known_hosts
    )


def _convert_host(pattern: bytes) -> bytes:
    if not (match := _HOST_AND_PORT.fullmatch(pattern)):
        return pattern
    negation, host, port = match[1], match[2] or match[3], match[4]
    return negation + (host if port == b"22" else b"[%b]:%b" % (host, port))
