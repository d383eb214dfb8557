"""A temporary certificate authority, so that clients can verify the test servers."""

import ssl
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


@dataclass(frozen=True)
class Certificates:
    """The paths in `directory` of a server's certificate, its private key and the CA certificate."""

    directory: Path

    @property
    def ca_certificate(self) -> Path:
        return self.directory / "ca.crt"

    @property
    def certificate(self) -> Path:
        return self.directory / "server.crt"

    @property
    def key(self) -> Path:
        return self.directory / "server.key"

    def create_server_context(self) -> ssl.SSLContext:
        """Return a TLS context that serves the certificate."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.key)
        return context

    def issue(self, *addresses: str, key_usage: bool = True) -> None:
        """Create a CA, and a server certificate for localhost and the IP `addresses`.

        If `key_usage` is false, the CA has no KeyUsage extension, like one that `openssl req -x509` creates.
        """
        ca_key, key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())

        def sign_certificate(
            name: str, subject_key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType
        ) -> bytes:
            now = datetime.now(UTC)
            builder = x509.CertificateBuilder(
                issuer_name=x509.Name.from_rfc4514_string("CN=devcluster"),
                subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
                public_key=subject_key.public_key(),
                serial_number=x509.random_serial_number(),
                not_valid_before=now - timedelta(days=1),
                not_valid_after=now + timedelta(days=365),
            )
            for extension in (
                x509.SubjectKeyIdentifier.from_public_key(subject_key.public_key()),
                x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()),
                *extensions,
            ):
                builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
            return builder.sign(ca_key, hashes.SHA256()).public_bytes(Encoding.PEM)

        ca_key_usage = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
        usages = [ca_key_usage] if key_usage else []
        names = [x509.DNSName("localhost"), *(x509.IPAddress(ip_address(address)) for address in addresses)]
        self.directory.mkdir(parents=True, exist_ok=True)
        self.ca_certificate.write_bytes(
            sign_certificate("devcluster", ca_key, x509.BasicConstraints(True, 0), *usages)
        )
        self.certificate.write_bytes(sign_certificate("server", key, x509.SubjectAlternativeName(names)))
        self.key.write_bytes(
            key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
        )
