"""Input that would exhaust time or memory is rejected. The builds run under `ulimit`."""

import json
import subprocess

import pytest

RESOURCE = "apiVersion: v1\nkind: Thing\nmetadata: {name: a}\n"


def make_files(spec, **fields):
    return {"a.yaml": f"{RESOURCE}spec: {spec}", "kustomization.yaml": {"resources": ["a.yaml"], **fields}}


def make_doubling_includes(levels, leaf_fields, field="resources", **header):
    """Return `levels` levels of kustomizations, each of which includes the next twice."""
    files = {"kustomization.yaml": {field: ["0"]}, f"{levels}/kustomization.yaml": header | leaf_fields}
    for level in range(levels):
        files[f"{level}/kustomization.yaml"] = header | {field: [f"../{level}a", f"../{level}b"]}
        for side in "ab":
            files[f"{level}{side}/kustomization.yaml"] = header | {
                field: [f"../{level + 1}"],
                "namePrefix": side,
            }
    return files


def make_replacements(paths, **options):
    source = {"kind": "Thing", "fieldPath": "spec.a"}
    return [
        {
            "source": source,
            "targets": [{"select": {"kind": "Thing"}, "fieldPaths": [path], "options": options}],
        }
        for path in paths
    ]


ALIASES = "\n  l0: &l0 [x]" + "".join(f"\n  l{n + 1}: &l{n + 1} [*l{n}, *l{n}, *l{n}]" for n in range(40))
COPY_OPERATIONS = [{"op": "copy", "from": "/spec", "path": f"/spec/k{n}"} for n in range(60)]
NESTING_OPERATIONS = [{"op": "add", "path": "/spec" + "/a" * n, "value": {}} for n in range(1500)]
OVER_LIMIT_INPUTS = {
    "cycle detected": {"kustomization.yaml": "resources: [a]", "a/kustomization.yaml": "resources: [..]"},
    "aliases": make_files(ALIASES),
    "nested more than 200": make_files("[" * 100_000 + "]" * 100_000),
    "nested more than 100": {f"{'a/' * n}kustomization.yaml": "resources: [a]" for n in range(150)},
    "copies more than": make_files("{a: 1}", patches=[{"target": {}, "patch": json.dumps(COPY_OPERATIONS)}]),
    "nested more than 200 deep": make_files(
        "{}", patches=[{"target": {}, "patch": json.dumps(NESTING_OPERATIONS)}]
    ),
    "exceeds 64 MiB": make_files(
        "{a: x}", replacements=make_replacements(["spec.a"] * 60, delimiter="-", index=-1)
    ),
    "it copies more": make_files(
        "{a: {b: 1}}", replacements=make_replacements([f"spec.a.k{n}" for n in range(60)], create=True)
    ),
    "RE2": make_files("{}", patches=[{"target": {"name": "((a{999}){999}){999}"}, "patch": RESOURCE}]),
}


def run_build_with_ulimit():
    script = "ulimit -v 1500000 -t 60; exec kustodian build"
    return subprocess.run(["bash", "-c", script], capture_output=True, text=True)


@pytest.mark.parametrize("message", OVER_LIMIT_INPUTS)
def test_input_over_limit_is_rejected_with_limit_name(project, message):
    project.write(OVER_LIMIT_INPUTS[message])
    process = run_build_with_ulimit()
    assert (process.returncode, process.stdout) == (1, "")
    assert message in process.stderr
    assert ".yaml" in process.stderr.splitlines()[0]


def test_oversized_file_is_rejected_without_reading(project):
    project.write(make_files("{}"))
    with open("a.yaml", "ab") as file:
        file.truncate(8 << 30)
    assert "64 MiB" in run_build_with_ulimit().stderr


def test_backtracking_regex_terminates_without_match(project):
    patch = {"target": {"name": "(a+)+b"}, "patch": f"{RESOURCE}patched: true"}
    project.write(make_files("{}", patches=[patch]) | {"a.yaml": RESOURCE.replace("a}", "a" * 200 + "}")})
    process = run_build_with_ulimit()
    assert process.returncode == 0
    assert "patched" not in process.stdout


@pytest.mark.parametrize(
    ("limit", "files", "message"),
    [
        (
            "traversal.MAX_VISITS",
            make_doubling_includes(30, {"namePrefix": "a"}, "components", kind="Component"),
            "kustomizations",
        ),
        (
            "resource_set.MAX_RESOURCES",
            make_doubling_includes(30, {"configMapGenerator": [{"name": "c"}]}),
            "objects",
        ),
    ],
)
def test_exponential_includes_reach_limit(project, monkeypatch, limit, files, message):
    monkeypatch.setattr(f"kustodian.engine.{limit}", 2000)
    assert f"more than 2,000 {message}" in project.write(files).get_build_error()


def test_object_limit_is_checked_before_objects_are_built(project, monkeypatch):
    monkeypatch.setattr("kustodian.engine.traversal._LARGE_BUILD_OBJECTS", 10)
    files = make_doubling_includes(30, {"resources": ["a.yaml"]}) | {"30/a.yaml": RESOURCE}
    # Building the 256 objects of this level would fail with another error.
    files["22/kustomization.yaml"]["patches"] = [{"path": "absent.yaml"}]
    assert "more than 200,000 objects" in project.write(files).get_build_error()


def test_object_limit_is_checked_before_file_is_parsed(project):
    files = make_files("{}") | {"a.yaml": f"{RESOURCE}---\n" * 200_001 + "[not YAML"}
    assert "more than 200,000 objects" in project.write(files).get_build_error()
