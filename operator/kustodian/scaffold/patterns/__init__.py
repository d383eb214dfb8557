"""The built-in patterns. Their templates are in ../templates."""

from kustodian.scaffold.patterns.addon import AddonPattern
from kustodian.scaffold.patterns.app import AppPattern
from kustodian.scaffold.patterns.cluster import ClusterPattern
from kustodian.scaffold.patterns.plugin import PluginPattern
from kustodian.scaffold.patterns.tenant import TenantPattern
from kustodian.sdk import Pattern

BUILTINS: dict[str, type[Pattern]] = {
    "app": AppPattern,
    "addon": AddonPattern,
    "cluster": ClusterPattern,
    "tenant": TenantPattern,
    "plugin": PluginPattern,
}
