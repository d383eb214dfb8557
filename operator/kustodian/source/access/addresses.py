"""Classifies IP addresses and host names, and matches them against `--allow-private-host` patterns."""

import ipaddress
import re
import socket
from fnmatch import fnmatchcase
from typing import NamedTuple, Self

type IpAddress = ipaddress.IPv4Address | ipaddress.IPv6Address

# The metadata services that are not link-local: AWS and Google over IPv6, Alibaba, and Azure's WireServer.
_METADATA_ADDRESSES = frozenset(
    map(ipaddress.ip_address, ("fd00:ec2::254", "fd20:ce::254", "100.100.100.200", "168.63.129.16"))
)
_NAT64_NETWORK = ipaddress.ip_network("64:ff9b::/96")
# The deprecated IPv6 site-local range, and GKE's default Service range, which is registered as public.
_EXTRA_PRIVATE_NETWORKS = tuple(map(ipaddress.ip_network, ("fec0::/10", "34.118.224.0/20")))
_INTERNAL_DOMAINS = (".svc", ".local", ".internal", ".localhost")
_PATTERN_SYNTAX = re.compile(
    r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<host>[-a-z0-9_.*]+))(?::(?P<port>[0-9]+|\*))?"
)


class PrivateHostPattern(NamedTuple):
    """A host name or IP address with `*` wildcards, or a CIDR `network`. A `port` of None matches any."""

    host_glob: str = ""
    network: ipaddress.IPv4Network | ipaddress.IPv6Network | None = None
    port: int | None = None

    @classmethod
    def parse(cls, pattern: str) -> Self:
        """Parse `pattern`, or raise ValueError."""
        match = _PATTERN_SYNTAX.fullmatch(pattern.lower())
        host = match["ipv6"] or match["host"] if match else pattern
        port = int(match["port"]) if match and match["port"] not in (None, "*") else None
        try:
            return cls(network=ipaddress.ip_network(host, strict=False), port=port)
        except ValueError:
            if not match or match["ipv6"]:
                raise ValueError(
                    f"{pattern!r} is not a host such as git.example.com, *.example.com:8443 or 10.0.0.0/8"
                ) from None
        return cls(host_glob=host.removesuffix("."), port=port)

    def matches(self, host: str, port: int, address: IpAddress | None) -> bool:
        """Return whether the pattern covers `port` of `host`, whose `address` may be unknown."""
        if self.port not in (None, port):
            return False
        if self.network:
            return address is not None and address in self.network
        # `10.*` must not match the name 10.example.com, whose owner chooses its address.
        if re.fullmatch(r"[0-9][0-9.*]*", self.host_glob):
            return address is not None and fnmatchcase(str(address), self.host_glob)
        return fnmatchcase(host.removesuffix("."), self.host_glob)


def parse_address(host: str) -> IpAddress | None:
    """Return the IP address that `host` spells in any notation, or None for a name.

    An IPv6 address that embeds an IPv4 address is returned as the latter.
    """
    try:
        address = ipaddress.ip_address(host if ":" in host else socket.inet_aton(host.removesuffix(".")))
    except OSError, ValueError:
        return None
    if isinstance(address, ipaddress.IPv6Address) and (address.ipv4_mapped or address in _NAT64_NETWORK):
        return ipaddress.ip_address(address.packed[-4:])
    return address


def is_metadata_address(address: IpAddress) -> bool:
    """Return whether a cloud may serve node credentials at `address`."""
    return address.is_link_local or address in _METADATA_ADDRESSES


def is_private_address(address: IpAddress) -> bool:
    """Return whether `address` is loopback, private, or otherwise not a unicast address of the internet."""
    return (
        not address.is_global
        or address.is_multicast
        or address.is_reserved
        or any(address in network for network in _EXTRA_PRIVATE_NETWORKS)
    )


def is_internal_name(host: str) -> bool:
    """Return whether `host` is in a cluster's or a local network's DNS zone, whatever its address is."""
    return f".{host.removesuffix('.')}".endswith(_INTERNAL_DOMAINS)
