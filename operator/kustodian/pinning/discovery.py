"""Discovers the pins that a spec needs, by rendering it and pinning each remote input on first use."""

import dataclasses
from collections.abc import Sequence

from kustodian.api import spec as api
from kustodian.pinning.heads import select_head
from kustodian.render.job import RenderJob
from kustodian.render.local import DEFAULT_OPTIONS, RenderOptions
from kustodian.render.pipeline import render_job
from kustodian.source.pin import ContentProvider, Pin
from kustodian.source.remotes.history import list_refs
from kustodian.source.remotes.local_provider import LocalContentProvider
from kustodian.source.remotes.recording import PinRecorder


def discover_pins(
    spec: api.BuildSpec,
    options: RenderOptions = DEFAULT_OPTIONS,
    *,
    update: bool = False,
    provider: ContentProvider | None = None,
) -> list[api.Pin]:
    """Return every pin that the render of `spec` uses. It needs no decryption keys or variables.

    The existing pins of `spec` are kept, unless `update` resolves each input again. Pinned content is read
    through `provider`, by default the user's cache.
    """
    job = dataclasses.replace(RenderJob.from_spec(spec, {}, ()), variables=None)
    recorder = PinRecorder(LocalContentProvider(), [] if update else job.pins, pinned_provider=provider)
    render_job(job, recorder, options._replace(allow_placeholders=True).create_dependencies())
    return list(map(convert_to_api_pin, recorder.used_pins))


def pin_tracked_spec(spec: api.BuildSpec, options: RenderOptions) -> api.BuildSpec:
    """Return `spec` at the head of its ref, with the pins that it needs, if it has `track` and no commit."""
    if spec.track is None or spec.source.commit:
        return spec
    spec = replace_pin(spec, select_head(spec, list_refs(spec.source.url)).commit, spec.source.pins)
    return replace_pin(spec, spec.source.commit, discover_pins(spec, options))


def replace_pin(spec: api.BuildSpec, commit: str, pins: Sequence[api.Pin]) -> api.BuildSpec:
    """Return a copy of `spec` whose source has `commit` and `pins`."""
    source = spec.source.model_copy(update={"commit": commit, "pins": list(pins)})
    return spec.model_copy(update={"source": source})


def convert_to_api_pin(pin: Pin) -> api.Pin:
    """Return `pin` as an entry of `spec.source.pins`."""
    return api.Pin(**{name: value for name, value in pin._asdict().items() if value})


def find_missing_pins(
    spec: api.BuildSpec, options: RenderOptions = DEFAULT_OPTIONS, provider: ContentProvider | None = None
) -> list[api.Pin]:
    """Return the pins that the render of `spec` through `provider` needs, and that `spec` lacks."""
    existing_pins = [pin.model_dump() | {"ref": pin.ref or None} for pin in spec.source.pins]
    return [
        pin
        for pin in discover_pins(spec, options, provider=provider)
        if pin.model_dump() not in existing_pins
    ]
