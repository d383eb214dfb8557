"""Parses the YAML comments that declare how a list merges:

containers: # {"x-kubernetes-patch-strategy": "merge", "x-kubernetes-patch-merge-key": "name"}
"""

import json
import re
from collections.abc import Iterator

from kustodian.engine.schema import SchemaHint, get_merge_schema

_SCHEMA_COMMENT = re.compile(r"[ -]*([^\s:#]+): +# *(\{.*\})\s*")


def find_schema_hints(text: str) -> Iterator[SchemaHint]:
    """Yield a hint for each schema comment in the YAML `text`."""
    for line_number, line in enumerate(text.split("\n"), 1):
        if match := _SCHEMA_COMMENT.fullmatch(line):
            try:
                yield SchemaHint(line_number, match[1], get_merge_schema(json.loads(match[2])))
            except ValueError:
                continue  # The comment is not JSON.
