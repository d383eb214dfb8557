"""The verbs of the Kubernetes API, on plain dicts. The transport limits concurrency, so callers need not."""

import asyncio
import builtins
import copy
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any

import orjson

from kustodian.kube.api_resource import ApiResource
from kustodian.kube.errors import ApiError
from kustodian.kube.transport import MAX_CONCURRENT_REQUESTS, Transport, WarningHandler
from kustodian.manifest.values import JsonObject

_JSON_TYPE = "application/json"
_METADATA_TYPE = f"{_JSON_TYPE};as=PartialObjectMetadata;g=meta.k8s.io;v=v1,{_JSON_TYPE}"
_METADATA_LIST_TYPE = f"{_JSON_TYPE};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{_JSON_TYPE}"
_PAGE_SIZE = 500
# The server parses an apply patch as YAML, which rejects or folds these characters unless they are escaped.
_YAML_UNSAFE_CHARACTERS = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class Client:
    """A Kubernetes API client on `transport`, whose default namespace is `namespace`.

    In its methods, `manager` is the field manager, `selector` is a label selector, and `metadata_only`
    requests PartialObjectMetadata. A failed request raises ApiError.
    """

    def __init__(self, transport: Transport, namespace: str) -> None:
        self.namespace = namespace
        self._transport = transport
        self._impersonation_headers: dict[str, str] = {}
        self._request_limit: AbstractAsyncContextManager[None] = nullcontext()
        self._on_warning: WarningHandler | None = None

    def impersonate(self, namespace: str, service_account: str) -> Client:
        """Return a client for one build, with only the permissions of `service_account` in `namespace`.

        It limits its own queued requests, so that a large build does not delay a small one of its tenant.
        """
        client = Client(self._transport, namespace)
        user = f"system:serviceaccount:{namespace}:{service_account}"
        client._impersonation_headers = {"Impersonate-User": user}
        client._request_limit = asyncio.Semaphore(MAX_CONCURRENT_REQUESTS)
        return client

    def with_warning_handler(self, on_warning: WarningHandler) -> Client:
        """Return a client with the same identity and limits that passes API warnings to `on_warning`."""
        client = copy.copy(self)
        client._on_warning = on_warning
        return client

    async def get(
        self, resource: ApiResource, namespace: str | None, name: str, *, metadata_only: bool = False
    ) -> JsonObject | None:
        """Return the object `name` in `namespace`, or None if it does not exist."""
        accept = _METADATA_TYPE if metadata_only else _JSON_TYPE
        path = _build_object_path(resource, namespace, name)
        try:
            return await self.request("GET", path, accept=accept, tenant=namespace)
        except ApiError as error:
            if error.is_not_found:
                return None
            raise

    async def list(
        self,
        resource: ApiResource,
        namespace: str | None = None,
        *,
        selector: str = "",
        name: str = "",
        metadata_only: bool = False,
    ) -> builtins.list[JsonObject]:
        """Return the objects that match `selector` and `name` in `namespace`, which defaults to all."""
        pages = self.list_pages(
            resource, namespace, selector=selector, metadata_only=metadata_only, name=name
        )
        return [item async for page in pages for item in page["items"]]

    async def list_pages(
        self,
        resource: ApiResource,
        namespace: str | None,
        *,
        selector: str,
        metadata_only: bool,
        name: str = "",
    ) -> AsyncIterator[JsonObject]:
        """Yield the pages of one consistent list of `resource`, or of only `name`. Any page may be empty."""
        accept = _METADATA_LIST_TYPE if metadata_only else _JSON_TYPE
        path = resource.build_path(namespace)
        query = _build_selector_query(selector, name) | {"limit": str(_PAGE_SIZE)}
        while True:
            page = await self.request("GET", path, query, accept=accept, tenant=namespace)
            page["items"] = page.get("items") or []
            yield page
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"]:
                return

    def watch(
        self,
        resource: ApiResource,
        namespace: str | None,
        *,
        resource_version: str,
        timeout_seconds: int,
        selector: str,
        metadata_only: bool,
        name: str = "",
    ) -> AsyncIterator[JsonObject]:
        """Stream the watch events that follow `resource_version`, for `timeout_seconds`."""
        path = resource.build_path(namespace)
        query = _build_selector_query(selector, name) | {
            "resourceVersion": resource_version,
            "allowWatchBookmarks": "true",
        }
        headers = {"Accept": _METADATA_TYPE if metadata_only else _JSON_TYPE, **self._impersonation_headers}
        return self._transport.stream(path, query, headers, timeout_seconds=timeout_seconds)

    async def apply(
        self,
        resource: ApiResource,
        body: JsonObject,
        *,
        manager: str,
        force: bool = True,
        dry_run: bool = False,
        subresource: str = "",
        metadata_only: bool = False,
    ) -> JsonObject:
        """Send `body` as a server-side apply. `force` takes ownership of conflicting fields."""
        namespace = body["metadata"].get("namespace")
        return await self.request(
            "PATCH",
            _build_object_path(resource, namespace, body["metadata"]["name"], subresource),
            _build_write_query(manager, dry_run) | {"force": "true" if force else ""},
            body,
            content_type="application/apply-patch+yaml",
            accept=_METADATA_TYPE if metadata_only else _JSON_TYPE,
            tenant=namespace,
        )

    async def create(
        self, resource: ApiResource, body: JsonObject, *, manager: str, dry_run: bool = False
    ) -> JsonObject:
        """Create the object `body`."""
        namespace = body["metadata"].get("namespace")
        path = resource.build_path(namespace)
        return await self.request("POST", path, _build_write_query(manager, dry_run), body, tenant=namespace)

    async def replace(self, resource: ApiResource, body: JsonObject, *, manager: str) -> JsonObject:
        """Replace the stored object with `body`."""
        namespace = body["metadata"].get("namespace")
        path = _build_object_path(resource, namespace, body["metadata"]["name"])
        return await self.request("PUT", path, _build_write_query(manager, False), body, tenant=namespace)

    async def patch(
        self,
        resource: ApiResource,
        namespace: str | None,
        name: str,
        body: JsonObject | builtins.list[JsonObject],
        *,
        manager: str,
        subresource: str = "",
        dry_run: bool = False,
    ) -> JsonObject:
        """Patch the object `name`. `body` is a merge patch if it is a dict, and a JSON patch if a list."""
        return await self.request(
            "PATCH",
            _build_object_path(resource, namespace, name, subresource),
            _build_write_query(manager, dry_run) | {"fieldValidation": "Strict"},
            body,
            content_type=f"application/{'merge' if isinstance(body, dict) else 'json'}-patch+json",
            tenant=namespace,
        )

    async def delete(
        self,
        resource: ApiResource,
        namespace: str | None,
        name: str,
        *,
        uid: str | None = None,
        resource_version: str | None = None,
        dry_run: bool = False,
    ) -> JsonObject | None:
        """Delete the object `name`, with `uid` and `resource_version` as preconditions.

        Return the object or a Status, or None if the object does not exist or has another UID.
        """
        options = {
            # The default policy for a Job would orphan its Pods.
            "propagationPolicy": "Background",
            "preconditions": {"uid": uid, "resourceVersion": resource_version},
            "dryRun": ["All"] if dry_run else None,
        }
        path = _build_object_path(resource, namespace, name)
        try:
            return await self.request("DELETE", path, {}, options, tenant=namespace)
        except ApiError as error:
            if error.is_not_found or error.is_uid_mismatch:
                return None
            raise

    async def get_text(
        self, resource: ApiResource, namespace: str, name: str, subresource: str, query: Mapping[str, str]
    ) -> str:
        """Return the plain-text `subresource` of the object `name`, such as the log of a Pod."""
        content: bytes = await self._transport.send(
            "GET",
            _build_object_path(resource, namespace, name, subresource),
            query,
            self._impersonation_headers,
            None,
            tenant=namespace,
            max_retries=0,
            decode=bytes,
        )
        return content.decode(errors="replace")

    async def request(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        body: Any = None,
        *,
        content_type: str = _JSON_TYPE,
        accept: str = _JSON_TYPE,
        tenant: str | None = None,
        max_retries: int | None = None,
    ) -> JsonObject:
        """Send a request to `path`, and return the decoded response.

        `tenant` is the namespace whose queue the request uses. An impersonating client always uses its own.
        """
        headers = {"Accept": accept, "Content-Type": content_type, **self._impersonation_headers}
        tenant = self.namespace if self._impersonation_headers else tenant or ""
        async with self._request_limit:
            content = None if body is None else _encode_body(body)
            response: JsonObject = await self._transport.send(
                method,
                path,
                query or {},
                headers,
                content,
                tenant=tenant,
                max_retries=max_retries,
                on_warning=self._on_warning,
            )
        return response


def _build_object_path(resource: ApiResource, namespace: str | None, name: str, subresource: str = "") -> str:
    """Return the URL path of one object, after validating `namespace` and `name` as path segments.

    The server unescapes a path before it splits it, and a path without a name addresses the whole collection.
    """
    for segment in (name, *filter(None, [namespace])):
        if segment in ("", ".", "..") or "/" in segment or "%" in segment:
            message = f"{segment!r} is not a valid name: it must not be empty, . or .., or contain / or %"
            raise ApiError.from_bad_request(message)
    return resource.build_path(namespace, name, subresource)


def _build_selector_query(label_selector: str, name: str) -> dict[str, str]:
    return {"labelSelector": label_selector, "fieldSelector": name and f"metadata.name={name}"}


def _build_write_query(manager: str, dry_run: bool) -> dict[str, str]:
    return {"fieldManager": manager, "dryRun": "All" if dry_run else ""}


def _encode_body(body: Any) -> bytes:
    content = orjson.dumps(body)
    if content.isascii() and b"\x7f" not in content:
        return content
    return _YAML_UNSAFE_CHARACTERS.sub(lambda match: f"\\u{ord(match[0]):04x}", content.decode()).encode()
