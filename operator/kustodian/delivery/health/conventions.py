"""Classifies condition types and phases by the words that controllers conventionally use in them."""

import re
from enum import Enum, auto


class Polarity(Enum):
    """What a condition that is True, or a phase, says about an object."""

    POSITIVE = auto()
    NEUTRAL = auto()
    TRANSITIONAL = auto()
    """The controller is working toward the spec."""
    NEGATIVE = auto()
    """Something is wrong, and a retry may fix it."""
    FAILED = auto()


def _split(words: str) -> frozenset[str]:
    return frozenset(words.split())


_WORD = re.compile("[A-Z]+(?![a-z])|[A-Za-z][a-z]*")
_NEGATIONS = _split("no not non")
_POSITIVE_WORDS = _split(
    "accepted admitted applied available bound configured connected deployed established health healthy "
    "initialized installed issued operational programmed provisioned reachable ready reconciled released "
    "resolved running succeeded success successful successfully synced synchronized valid validated verified"
)
_FAILED_WORDS = _split("fail failed failure fatal aborted stalled")
_NEGATIVE_WORDS = _split(
    "backoff blocked broken conflict conflicted crash crashed critical degraded denied disconnected down err "
    "error errored errors exceeded exception expired failing failures faulted forbidden inconclusive "
    "insufficient invalid irreconcilable lost misconfigured missing offline red refused rejected timeout "
    "unable unauthorized unavailable unhealthy unreachable unready unrecoverable unschedulable unsupported "
    "warning"
)
_TRANSITIONAL_WORDS = _split(
    "applying bootstrapping building configuring creating deleting deploying initialising initializing "
    "installing issuing migrating pending preparing processing progress progressing provisioning queued "
    "reconciling recovering restarting restoring scaling starting syncing terminating unknown updating "
    "upgrading wait waiting"
)
# `UpdateAvailable: False` is normal, unlike `ReplicasAvailable: False`.
_OFFER_WORDS = _split("update updates upgrade upgrades new")


def classify_condition_type(condition_type: str) -> Polarity:
    """Return what it means that a condition of `condition_type` is True."""
    words = _split_words(condition_type.rpartition("/")[2])
    is_negated = not _NEGATIONS.isdisjoint(words)
    if words in (["reconciling"], ["pending"]):
        return Polarity.TRANSITIONAL
    if not _FAILED_WORDS.isdisjoint(words) or not _NEGATIVE_WORDS.isdisjoint(words):
        if is_negated or words[-1] in _POSITIVE_WORDS:
            return Polarity.NEUTRAL
        return Polarity.FAILED if words in (["failed"], ["stalled"]) else Polarity.NEGATIVE
    if words and (words[-1] in _POSITIVE_WORDS or words[-3:] in (["resolved", "refs"], ["up", "to", "date"])):
        if words[-1] == "available" and not _OFFER_WORDS.isdisjoint(words):
            return Polarity.NEUTRAL
        return Polarity.NEGATIVE if is_negated else Polarity.POSITIVE
    return Polarity.NEUTRAL


def classify_phase(phase: str) -> Polarity:
    """Return what `phase` means. It may be a word, an identifier in any case style, or a short sentence."""
    words = _split_words(phase)
    is_negated = not _NEGATIONS.isdisjoint(words)
    if not _FAILED_WORDS.isdisjoint(words):
        return Polarity.FAILED
    if is_negated and (not _POSITIVE_WORDS.isdisjoint(words) or "found" in words):
        return Polarity.NEGATIVE
    if not is_negated and not _NEGATIVE_WORDS.isdisjoint(words):
        return Polarity.NEGATIVE
    if not _TRANSITIONAL_WORDS.isdisjoint(words):
        return Polarity.TRANSITIONAL
    return Polarity.NEUTRAL if _POSITIVE_WORDS.isdisjoint(words) else Polarity.POSITIVE


def _split_words(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text.replace("BackOff", "Backoff"))]
