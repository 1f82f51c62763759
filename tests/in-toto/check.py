"""Reads an attestation with in-toto's own libraries: check.py FILE KEY.pub. Prints its subjects' names."""

import json
import sys
from pathlib import Path

from cryptography.hazmat.primitives.serialization import load_pem_public_key
from google.protobuf import json_format
from in_toto_attestation.v1 import statement_pb2
from in_toto_attestation.v1.statement import Statement
from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey


def main(file: str, key_file: str) -> None:
    envelope = Envelope.from_dict(json.loads(Path(file).read_bytes()))
    [key_id] = envelope.signatures
    key = SSlibKey.from_crypto(load_pem_public_key(Path(key_file).read_bytes()), keyid=key_id)
    envelope.verify([key], threshold=1)
    if envelope.payload_type != "application/vnd.in-toto+json":
        sys.exit(f"The payload's type is {envelope.payload_type}.")

    message = json_format.Parse(envelope.payload, statement_pb2.Statement())
    Statement.copy_from_pb(message).validate()
    print(*(subject.name for subject in message.subject))


if __name__ == "__main__":
    main(*sys.argv[1:])
