"""The annotations with which an object stays encrypted, for a controller that decrypts it in the cluster."""

from kustodian.sdk import lookup

OPT_OUT_ANNOTATIONS = ("kustodian.dev/decrypt", "kustomize.toolkit.fluxcd.io/decrypt")


def is_decryption_disabled(metadata: object) -> bool:
    """Return whether the object with `metadata` opts out. As in Flux, the value is case-insensitive.

    An encrypted value opts out too, since the annotation has no other purpose.
    """
    values = (str(lookup(metadata, ("annotations", key))) for key in OPT_OUT_ANNOTATIONS)
    return any(value.lower() == "disabled" or value.startswith("ENC[") for value in values)
