"""The merge of the sources in `spec.substitute.from`."""

from kustodian.render.variables import VariableSource, merge_variables


def test_last_source_determines_value_and_secrecy():
    sources = [
        VariableSource({"HOST": "db", "USER": "default"}, is_secret=False),
        VariableSource({"USER": "admin", "PORT": "1"}, is_secret=True),
        VariableSource({"PORT": "5432"}, is_secret=False),
    ]

    assert merge_variables(sources) == ({"HOST": "db", "USER": "admin", "PORT": "5432"}, {"USER"})
