"""A certificate authority that lives as long as the test run."""

import datetime
import ipaddress
import ssl
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


@dataclass
class Certificate:
    cert: Path
    key: Path


class Authority:
    def __init__(self, directory):
        self._dir = directory
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _name("Test authority")
        self.cert = directory / "ca.pem"
        usage = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
        constraints = x509.BasicConstraints(ca=True, path_length=None)
        self.cert.write_bytes(self._sign(self._name, self._key, constraints, usage))

    def issue(self, *names):
        """For a server or a client. The first name is also the common name."""
        names = names or ("localhost", "127.0.0.1")
        stem = "+".join(names)
        issued = Certificate(self._dir / f"{stem}.pem", self._dir / f"{stem}.key")
        if not issued.cert.exists():
            key = ec.generate_private_key(ec.SECP256R1())
            others = x509.SubjectAlternativeName([_general_name(name) for name in names])
            issued.cert.write_bytes(self._sign(_name(names[0]), key, others))
            issued.key.write_bytes(
                key.private_bytes(
                    serialization.Encoding.PEM,
                    serialization.PrivateFormat.PKCS8,
                    serialization.NoEncryption(),
                )
            )
        return issued

    def server_context(self, *names, verify_clients=False):
        issued = self.issue(*names)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(issued.cert, issued.key)
        if verify_clients:
            context.load_verify_locations(self.cert)
            context.verify_mode = ssl.CERT_REQUIRED
        return context

    def client_context(self, certificate=None):
        context = ssl.create_default_context(cafile=self.cert)
        if certificate:
            context.load_cert_chain(certificate.cert, certificate.key)
        return context

    def _sign(self, subject, key, *extensions):
        now = datetime.datetime.now(datetime.UTC)
        day = datetime.timedelta(days=1)
        builder = x509.CertificateBuilder(
            self._name, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
            *extensions,
        ):
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def _name(common_name):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])


def _general_name(name):
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)
