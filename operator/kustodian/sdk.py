"""The plugin SDK: every name that a builtin or external plugin imports. docs/plugins.md documents each.

class Owner(Transformer):
    team: str

    def transform(self, resources: Resources, context: Context) -> None:
        for resource in resources:
            resource.set("metadata", "labels", "team", to=self.team)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from kustodian.engine.config import Config, ConfigError
from kustodian.engine.documents import extract_resources, parse_resources
from kustodian.engine.field_specs import FieldSpec, FieldSpecs, GvkSelector, KindOrder
from kustodian.engine.field_tables import ReferenceTarget
from kustodian.engine.key_value_generator import GeneratorOptions, KeyValueGenerator
from kustodian.engine.loader import Loader
from kustodian.engine.plugin import Context, Generator, HelmOptions, Metadata, Plugin, Transformer, Validator
from kustodian.engine.resource import Resource, to_string_map
from kustodian.engine.resource_set import Resources
from kustodian.engine.schema import CLUSTER_SCOPE, MergeSchema, Schema
from kustodian.engine.target import Target
from kustodian.errors import BuildError, suggest_close_match
from kustodian.manifest.dump import dump_documents
from kustodian.manifest.identity import ResourceId
from kustodian.manifest.load import Document, load_documents
from kustodian.manifest.paths import (
    get_selector_value,
    lookup,
    parse_item_selector,
    remove_value,
    resolve_dotted_path,
    set_value,
    split_dotted_path,
    split_path,
)
from kustodian.manifest.regex import is_dotted_literal, regex_fullmatch, regex_search
from kustodian.manifest.scalars import resolve_scalar
from kustodian.manifest.styles import (
    copy_style,
    format_number,
    get_scalar_text,
    is_untyped,
    mark_untyped,
    normalize_styles,
    quote_if_needed,
)
from kustodian.manifest.values import EMPTY_NULL, JsonObject, QuotedString, get_source_text, is_null, plain

if TYPE_CHECKING:
    from kustodian.engine.scaffolding import Pattern, Scaffold
    from kustodian.engine.subprocess_runner import run_program
    from kustodian.manifest.embedded import edit_embedded
    from kustodian.manifest.json_codec import encode_go_json

VERSION = "1.0"

# Few builds need these, and their modules are slow to import.
_LAZY_EXPORTS = {
    "Pattern": "engine.scaffolding",
    "Scaffold": "engine.scaffolding",
    "edit_embedded": "manifest.embedded",
    "encode_go_json": "manifest.json_codec",
    "run_program": "engine.subprocess_runner",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _LAZY_EXPORTS:
            raise AttributeError(f"kustodian.sdk has no {name}")
        return getattr(import_module(f"kustodian.{_LAZY_EXPORTS[name]}"), name)


__all__ = [
    "CLUSTER_SCOPE",
    "EMPTY_NULL",
    "VERSION",
    "BuildError",
    "Config",
    "ConfigError",
    "Context",
    "Document",
    "FieldSpec",
    "FieldSpecs",
    "Generator",
    "GeneratorOptions",
    "GvkSelector",
    "HelmOptions",
    "JsonObject",
    "KeyValueGenerator",
    "KindOrder",
    "Loader",
    "MergeSchema",
    "Metadata",
    "Pattern",
    "Plugin",
    "QuotedString",
    "ReferenceTarget",
    "Resource",
    "ResourceId",
    "Resources",
    "Scaffold",
    "Schema",
    "Target",
    "Transformer",
    "Validator",
    "copy_style",
    "dump_documents",
    "edit_embedded",
    "encode_go_json",
    "extract_resources",
    "format_number",
    "get_scalar_text",
    "get_selector_value",
    "get_source_text",
    "is_dotted_literal",
    "is_null",
    "is_untyped",
    "load_documents",
    "lookup",
    "mark_untyped",
    "normalize_styles",
    "parse_item_selector",
    "parse_resources",
    "plain",
    "quote_if_needed",
    "regex_fullmatch",
    "regex_search",
    "remove_value",
    "resolve_dotted_path",
    "resolve_scalar",
    "run_program",
    "set_value",
    "split_dotted_path",
    "split_path",
    "suggest_close_match",
    "to_string_map",
]
