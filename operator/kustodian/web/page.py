"""The result of a view: what to render, and when to render it again."""

from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from aiohttp import web

from kustodian.kube.api_resource import ApiResource
from kustodian.kube.client import Client
from kustodian.web.changes import CONNECTIONS
from kustodian.web.fleet import Fleet


class WatchTarget(NamedTuple):
    """The objects of `resource` in `namespace`, as `client` reads them."""

    client: Client
    resource: ApiResource
    namespace: str


@dataclass
class Page:
    """A `template` with its `variables`.

    An open page is rendered again after a notification for one of `topics`, after a change in one of
    `watches`, and after `refresh_seconds`, which keeps ages and permissions current.
    """

    template: str
    title: str
    variables: dict[str, Any] = field(default_factory=dict)
    topics: set[Hashable] = field(default_factory=lambda: {CONNECTIONS})
    watches: set[WatchTarget] = field(default_factory=set)
    refresh_seconds: float = 15
    http_status: int = 200


View = Callable[[Fleet, web.Request], Awaitable[Page]]
