"""The file in a plugin's directory in which `kustodian plugin install` records its source and digest.

The file name and the keys (`source`, `digest`, and `commit` or `sha256`) are a stored format.
"""

import os

_FILE_NAME = ".kustodian-receipt.json"


def read_install_record(directory: str) -> dict[str, str]:
    """Return the record in `directory`; empty if it is invalid or the plugin was installed manually."""
    path = f"{directory}/{_FILE_NAME}"
    if not os.path.isfile(path):
        return {}
    import json

    with open(path, "rb") as file:
        try:
            return {key: str(value) for key, value in json.load(file).items()}
        except ValueError, AttributeError:
            return {}


def write_install_record(directory: str, record: dict[str, str]) -> None:
    """Write `record` to `directory`."""
    import json

    with open(f"{directory}/{_FILE_NAME}", "w") as file:
        print(json.dumps(record, indent=2), file=file)
