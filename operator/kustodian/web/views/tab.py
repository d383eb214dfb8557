"""The input of a tab of the build page."""

from collections.abc import Mapping
from typing import NamedTuple

from kustodian.kube.client import Client
from kustodian.web.build_entry import BuildEntry
from kustodian.web.cluster_cache import ClusterCache
from kustodian.web.fleet import Fleet
from kustodian.web.page import Page


class TabContext(NamedTuple):
    """The build `entry` of `cluster`, the URL's `query`, and the `page` to which the tab adds its data."""

    fleet: Fleet
    cluster: ClusterCache
    entry: BuildEntry
    query: Mapping[str, str]
    page: Page

    @property
    def client(self) -> Client:
        return self.cluster.get_connection().client
