"""The `plugin` pattern."""

import keyword
import re

from kustodian import sdk
from kustodian.scaffold.template import render_template, validate_name
from kustodian.sdk import ConfigError, Pattern, Scaffold


class PluginPattern(Pattern):
    """A transformer with a test, installable into a plugin directory or as a Python package."""

    name: str
    group: str = "plugins.example.com"
    kind: str = ""

    def scaffold(self, state: Scaffold) -> Scaffold:
        name = validate_name("name", self.name)
        kind = self.kind or f"{name.title().replace('-', '')}Transformer"
        if not re.fullmatch("[A-Z][A-Za-z0-9]*", kind) or keyword.iskeyword(kind):
            raise ConfigError(f"{kind!r} is not a valid kind and class name, such as TeamLabel", "kind")
        if not re.fullmatch(r"[-a-z0-9]+(\.[-a-z0-9]+)+", self.group):
            raise ConfigError(f"{self.group!r} is not a lower-case domain name", "group")
        source = f"{self.group}/v1/{kind.lower()}/{kind}.py"
        module = f"{name.replace('-', '_')}_plugin"
        files = render_template(
            "plugin", name=name, group=self.group, kind=kind, source=source, module=module, sdk=sdk.VERSION
        )
        files[source] = files.pop("plugin.py")
        state.files |= files
        state.next_steps += [
            "Run its test: pytest",
            "Install it: kustodian plugin install .   (or, as a package beside Kustodian: pip install .)",
            "Try it: kustodian build --enable-alpha-plugins example",
        ]
        return state
