"""Runs an executable pattern, which reads the state as JSON from stdin and writes the new state to stdout."""

import json
import os

from kustodian.errors import BuildError
from kustodian.sdk import Scaffold, run_program


def serialize_state(state: Scaffold) -> dict[str, object]:
    """Return `state` as a JSON object."""
    return {"inputs": state.inputs, "files": state.files, "nextSteps": state.next_steps}


def run_exec_pattern(path: str, state: Scaffold) -> dict[str, object]:
    """Run the executable `path` on `state`. Top-level keys that its output omits keep their values."""
    input_state = serialize_state(state)
    # The user selected this executable, so it inherits the environment, unlike a kustomization's plugin.
    output = run_program([path], stdin=json.dumps(input_state).encode(), environment=os.environ).output()
    try:
        output_state = json.loads(output)
    except ValueError as error:
        raise BuildError(f"the executable must print the state as JSON: {error}") from None
    if not isinstance(output_state, dict):
        raise BuildError("the executable must print the state as a JSON object")
    return input_state | output_state
