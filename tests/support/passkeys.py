"""A software authenticator, written from the WebAuthn specification, and a browser's part in using it."""

import base64
import hashlib
import json
import os
from urllib.parse import urlsplit

import cbor2
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec

from sayso.identity import sign_in
from sayso.identity.principals import OWNER

PRESENT, VERIFIED, ATTESTED = 0x01, 0x04, 0x40


def base64url(raw):
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


class Authenticator:
    """One ES256 passkey. With a `step` of 0 it never counts, as one that syncs between devices does not."""

    def __init__(self, origin, step=1):
        self.origin, self.step, self.counter = origin, step, 0
        self.raw_id = os.urandom(32)
        self.id = base64url(self.raw_id)
        self.private = ec.generate_private_key(ec.SECP256R1())
        point = self.private.public_key().public_numbers()
        self.cose = cbor2.dumps({1: 2, 3: -7, -1: 1, -2: point.x.to_bytes(32), -3: point.y.to_bytes(32)})

    def create(self, options, *, flags=PRESENT | VERIFIED, relying_party=None, **client):
        data = self._data(relying_party, flags | ATTESTED) + bytes(16) + len(self.raw_id).to_bytes(2)
        attestation = cbor2.dumps({"fmt": "none", "attStmt": {}, "authData": data + self.raw_id + self.cose})
        client_data = self._client_data("webauthn.create", options, client)
        return self._credential(clientDataJSON=client_data, attestationObject=attestation)

    def get(self, options, *, flags=PRESENT | VERIFIED, relying_party=None, **client):
        self.counter += self.step
        data, client_data = self._data(relying_party, flags), self._client_data("webauthn.get", options, client)
        signature = self.private.sign(data + hashlib.sha256(client_data).digest(), ec.ECDSA(hashes.SHA256()))
        return self._credential(clientDataJSON=client_data, authenticatorData=data, signature=signature)

    def _data(self, relying_party, flags):
        name = relying_party or urlsplit(self.origin).hostname
        return hashlib.sha256(name.encode()).digest() + bytes([flags]) + self.counter.to_bytes(4)

    def _client_data(self, kind, options, changes):
        return json.dumps({"type": kind, "challenge": options["challenge"], "origin": self.origin} | changes).encode()

    def _credential(self, **response):
        response = {name: base64url(value) for name, value in response.items()}
        return {"id": self.id, "rawId": self.id, "type": "public-key", "response": response}


def browser(served, name, role="user", *, tenant="local", key=None):
    """A client with a console session, begun by a one-time link unless there is a `key`."""
    if key is None:
        with served.node.store.write() as tx:
            given = {"token": sign_in.create_link(tx, served.node.core(tenant).ledger, name, role, by=OWNER)}
    else:
        given = {"key": key}
    client = served.client()
    client.headers["Origin"] = served.node.settings.origin
    client.headers["X-CSRF-Token"] = client.post("/v1/session", json=given).raise_for_status().json()["csrf"]
    return client


def enrol(client, authenticator, **changes):
    options = client.post("/v1/passkeys/options", json={}).raise_for_status().json()["options"]
    return client.post("/v1/passkeys", json={"credential": authenticator.create(options, **changes), "label": "Laptop"})


def challenge(client, request):
    answer = client.post(f"/v1/requests/{request['id']}/challenge", json={"digest": request["digest"]})
    return answer.raise_for_status().json()["options"]


def approve(client, request, passkey):
    return client.post(f"/v1/requests/{request['id']}/approve", json={"digest": request["digest"], "passkey": passkey})
