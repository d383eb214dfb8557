"""Resolves a kind to its API resource, and distinguishes an unknown kind from a failed discovery request.

API groups are read on demand, so an unavailable aggregated API affects only the builds that use it.
"""

import asyncio
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from kustodian.errors import suggest_close_match
from kustodian.kube.api_resource import ApiResource
from kustodian.kube.client import Client
from kustodian.kube.errors import ApiError, DiscoveryError, UnknownKindError
from kustodian.kube.object_ref import GroupKind
from kustodian.manifest.values import JsonObject

_API_VERSION_PATTERN = re.compile(r"(?:([a-z0-9][-.a-z0-9]*)/)?([a-z][-a-z0-9]*)")


@dataclass
class _ResourceList:
    """The cached discovery result for one API version."""

    resources_by_kind: dict[str, ApiResource] = field(default_factory=dict)
    error_message: str = ""
    requested_at: float = float("-inf")
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Discovery:
    """A cache of API resources. Every cache miss queries the server."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._resource_lists: dict[str, _ResourceList] = {}
        self._preferred_resources: dict[GroupKind, ApiResource] = {}

    async def resolve(self, api_version: str, kind: str) -> ApiResource:
        """Return the resource for `kind` in `api_version`, or raise UnknownKindError or DiscoveryError."""
        resource_list = self._resource_lists.setdefault(api_version, _ResourceList())
        if kind not in resource_list.resources_by_kind:
            await self._refresh_resource_list(api_version, resource_list)
        if kind in resource_list.resources_by_kind:
            return resource_list.resources_by_kind[kind]
        if resource_list.error_message:
            raise DiscoveryError(resource_list.error_message)
        hint = suggest_close_match(kind, resource_list.resources_by_kind)
        raise UnknownKindError(f"the cluster serves no kind {kind} in {api_version}{hint}")

    async def resolve_preferred_version(self, group: str, kind: str) -> ApiResource:
        """Return the resource for `kind` in the highest-priority version of `group` that serves it."""
        if not group:
            return await self.resolve("v1", kind)
        if cached := self._preferred_resources.get((group, kind)):
            return cached
        is_valid_group = _API_VERSION_PATTERN.fullmatch(f"{group}/v1")
        document = await self._fetch_document(f"/apis/{group}", group) if is_valid_group else {}
        last_error = None
        for version in document.get("versions") or []:
            try:
                resource = await self.resolve(version["groupVersion"], kind)
            except DiscoveryError as error:
                last_error = error
            except UnknownKindError:
                continue
            else:
                return self._preferred_resources.setdefault((group, kind), resource)
        raise last_error or UnknownKindError(f"the cluster serves no kind {kind} in {group}")

    async def resolve_any_version(self, api_version: str, kind: str) -> ApiResource:
        """Resolve `kind` in `api_version`, or else in its preferred version, which has the same objects."""
        try:
            return await self.resolve(api_version, kind)
        except UnknownKindError:
            return await self.resolve_preferred_version(api_version.rpartition("/")[0], kind)

    async def get_scopes(self, kinds: Iterable[tuple[str, str]]) -> dict[GroupKind, bool]:
        """Return whether each (apiVersion, kind) in `kinds` is namespaced, omitting unresolved kinds."""
        scopes = {}
        for api_version, kind in kinds:
            with suppress(UnknownKindError, DiscoveryError):
                resource = await self.resolve_any_version(api_version, kind)
                scopes[resource.group, kind] = resource.namespaced
        return scopes

    def invalidate(self) -> None:
        """Clear the cache."""
        self._resource_lists.clear()
        self._preferred_resources.clear()

    async def _refresh_resource_list(self, api_version: str, resource_list: _ResourceList) -> None:
        """Update `resource_list`, unless a request that started after this call has already done so."""
        called_at = time.monotonic()
        match = _API_VERSION_PATTERN.fullmatch(api_version)
        async with resource_list.lock:
            if not match or resource_list.requested_at > called_at:
                return
            group, version = match.groups("")
            requested_at = time.monotonic()
            try:
                document = await self._fetch_document(
                    f"/{'apis' if group else 'api'}/{api_version}", api_version
                )
            except DiscoveryError as error:
                resource_list.error_message = error.message
            else:
                resource_list.error_message = ""
                resource_list.resources_by_kind = {
                    item["kind"]: ApiResource(group, version, item["kind"], item["name"], item["namespaced"])
                    for item in document.get("resources") or []
                    if "/" not in item["name"]
                }
            resource_list.requested_at = requested_at

    async def _fetch_document(self, path: str, api_name: str) -> JsonObject:
        """Return the discovery document at `path`, or an empty one if `api_name` is not served."""
        try:
            return await self._client.request("GET", path, max_retries=2)
        except ApiError as error:
            if error.is_not_found:
                return {}
            raise DiscoveryError(f"cannot list the kinds of {api_name}: {error.message}") from None
