"""Random repositories: bases, overlays and components that use every field of a kustomization.

They avoid the inputs that docs/differences.md lists.
"""

import json
from itertools import count

import yaml

from tests.engine.random_objects import NAMESPACES, STRINGS, RandomObjects

MERGE_KEYS = ("name", "port", "containerPort", "protocol")
PATTERNS = ["web.*", "^web$", "(web|db)", "db|web-api", ".*b", "cache.v2", "c.c.*"]


def iter_paths(node, path=()):
    """Yield each path under `node`, with its value."""
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in children:
        yield (*path, key), child
        yield from iter_paths(child, (*path, key))


class RandomRepository(RandomObjects):
    """The `files` of a random repository, whose top-level kustomization is in `root`."""

    def __init__(self, random):
        super().__init__(random)
        self.files = {}
        self._counter = count()
        self._variables = ["HOST", "PORT"]
        self.root, _ = self.add_kustomization(self.choose([0, 1, 1, 2]))

    def add_kustomization(self, depth, objects=None):
        """Return a new directory and its original objects. With its parent's `objects`, it is a component."""
        directory = f"directory{next(self._counter)}"
        fields = {"resources": []} | ({} if objects is None else {"kind": "Component"})
        objects = list(objects or ())
        if depth:
            base, base_objects = self.add_kustomization(depth - 1)
            objects += base_objects
            fields["resources"] += self.add_variants(base) if self.random_bool(0.2) else [f"../{base}"]
        if not objects or self.random_bool(0.5):
            fields["resources"].append(self.add_file(directory, tuple(self.generate_new_objects(objects))))
        generators = {"configMapGenerator": "ConfigMap", "secretGenerator": "Secret"}
        for field, kind in generators.items():
            if self.random_bool(0.35):
                fields[field] = [self.make_generator(directory, kind, objects)]
        if "kind" not in fields and self.random_bool(0.2):
            fields["components"] = [f"../{self.add_kustomization(0, objects)[0]}"]
        self.files[f"{directory}/kustomization.yaml"] = (
            fields | self.make_settings() | self.make_modifications(directory, objects)
        )
        return directory, objects

    def add_file(self, directory, content):
        name = f"file{next(self._counter)}.yaml"
        self.files[f"{directory}/{name}"] = content
        return name

    def add_variants(self, base):
        field = self.choose(["namePrefix", "nameSuffix"])
        for variant in "ab":
            fields = {"resources": [f"../{base}"], field: variant} | self.sample_fields(namespace=variant)
            self.files[f"{base}{variant}/kustomization.yaml"] = fields
        return [f"../{base}{variant}" for variant in "ab"]

    def generate_new_objects(self, objects):
        namespace = self.choose([None, None, "shop"])
        for new in [self.make_object(namespace) for _ in range(self.random.randint(2, 9))]:
            if not self.find_object(objects, new["kind"], new["metadata"]["name"]):
                objects.append(new)
                yield new

    def find_object(self, objects, kind, name):
        matches = (item for item in objects if (item["kind"], item["metadata"]["name"]) == (kind, name))
        return next(matches, None)

    def make_generator_options(self):
        return self.sample_fields(
            0.3,
            labels=self.make_labels(),
            annotations=self.make_string_map(),
            disableNameSuffixHash=True,
            immutable=True,
        )

    def make_generator(self, directory, kind, objects):
        entry = self.make_name_reference() | self.sample_fields(
            0.5,
            literals=[
                f"{key}={self.choose([*STRINGS, chr(34) * 2, 'x' * 90])}" for key in self.sample(["k", "l"])
            ],
            envs=[self.add_file(directory, f"# note\nE={self.choose(STRINGS[:8])}\n\nF\n")],
            files=[
                self.choose(["", "key="]) + self.add_file(directory, self.choose([*STRINGS, b"\xff\x00"]))
            ],
            options=self.make_generator_options(),
        )
        if old := self.find_object(objects, kind, entry["name"]):
            return entry | {"behavior": self.choose(["merge", "replace"])} | self.get_name_and_namespace(old)
        objects.append({"apiVersion": "v1", "kind": kind, "metadata": {"name": entry["name"]}})
        return entry

    def get_name_and_namespace(self, resource):
        return {key: value for key, value in resource["metadata"].items() if key in ("name", "namespace")}

    def make_settings(self):
        labels = {"pairs": self.make_labels()} | self.sample_fields(
            includeSelectors=True, includeTemplates=True
        )
        image_fields = self.sample_fields(
            0.5, newName="mirror.io/x", newTag=self.choose(["2", "v2"]), digest="sha256:f"
        )
        images = ["nginx", "ghcr.io/shop/web", "localhost:5000/db", "redis", "n.*", "nginx:1.25"]
        build_metadata = ["originAnnotations", "transformerAnnotations", "managedByLabel"]
        return self.sample_fields(
            0.3,
            namespace=self.choose(NAMESPACES),
            namePrefix=self.choose(["p-", "q-"]),
            nameSuffix=self.choose(["-s", "-t"]),
            labels=[labels],
            images=[{"name": name} | image_fields for name in self.sample(images)],
        ) | self.sample_fields(
            0.1,
            commonLabels=self.make_labels(),
            commonAnnotations=self.make_string_map(),
            generatorOptions=self.make_generator_options(),
            sortOptions={"order": self.choose(["fifo", "legacy"])},
            buildMetadata=self.sample(build_metadata),
        )

    def make_modifications(self, directory, objects):
        factories = {
            "patches": self.make_patch,
            "patchesStrategicMerge": lambda directory, resource, _: self.add_file(
                directory, self.make_merge_patch(resource)
            ),
            "patchesJson6902": lambda _, resource, __: {
                "target": self.get_kind_and_name(resource),
                "patch": self.make_json_patch(resource),
            },
            "replacements": self.make_replacement,
            "transformers": self.add_transformer,
        }
        fields = {
            field: [factory(directory, resource, objects) for resource in self.sample(objects)]
            for field, factory in factories.items()
            if self.random_bool(0.5 if field == "patches" else 0.15)
        }
        scalable = [resource for resource in objects if resource["kind"] in ("Deployment", "StatefulSet")]
        if scalable and self.random_bool(0.3):
            fields["replicas"] = [
                {"name": self.choose(scalable)["metadata"]["name"], "count": self.choose([0, 5])}
            ]
        if self._variables and self.random_bool(0.15):
            resource = self.choose(objects)
            source = {"apiVersion": resource["apiVersion"]} | self.get_kind_and_name(resource)
            fields["vars"] = [{"name": self._variables.pop(0), "objref": source}]
        return fields

    def get_kind_and_name(self, resource):
        return {"kind": resource["kind"], "name": resource["metadata"]["name"]}

    def make_target(self, resource):
        filters = self.sample_fields(
            0.1, labelSelector=self.choose(["app=a", "tier", "app notin (b)"]), namespace="shop"
        )
        return (
            self.choose(
                [
                    self.get_kind_and_name(resource),
                    {"kind": resource["kind"]},
                    self.get_kind_and_name(resource) | {"name": self.choose(PATTERNS)},
                ]
            )
            | filters
        )

    def sample_patch(self, node, key=None):
        """Return a random subset of `node` as a merge patch that also deletes some fields."""
        if isinstance(node, list):
            if key in ("containers", "env", "volumes") and self.random_bool(0.2):
                return [{"name": node[0]["name"], "$patch": "delete"}]
            return node
        if not isinstance(node, dict):
            return node
        subset = {key: self.sample_patch(value, key) for key, value in node.items() if self.random_bool(0.8)}
        if subset and key and self.random_bool(0.1):
            subset[self.choose(list(subset))] = None
        return subset | ({"$patch": "replace"} if key and self.random_bool(0.05) else {})

    def make_merge_patch(self, resource):
        metadata = self.get_name_and_namespace(resource) | self.sample_fields(
            0.3, labels=self.make_labels(), annotations=self.make_string_map(), finalizers=["b"]
        )
        header = {"apiVersion": resource["apiVersion"], "kind": resource["kind"], "metadata": metadata}
        if self.random_bool(0.03):
            return header | {"$patch": "delete"}
        fields = self.make_fields(resource["apiVersion"], resource["kind"])
        return header | (fields if resource["kind"] == "Rollout" else self.sample_patch(fields))

    def find_patchable_fields(self, resource):
        fields = [
            (path, value) for path, value in iter_paths(resource) if path[0] not in ("apiVersion", "kind")
        ]
        return [
            (path, value)
            for path, value in fields
            if len(path) > 1 and path[1:] not in (("name",), ("annotations",))
        ]

    def make_json_patch(self, resource):
        path, old = self.choose(self.find_patchable_fields(resource) or [(("metadata", "x"), None)])
        pointer = "".join("/" + str(segment).replace("/", "~1") for segment in path)
        operations = [
            {
                "op": "add",
                "path": "/extra",
                "value": self.choose([1, 1.5, None, self.make_string_map(), STRINGS]),
            },
            {"op": "copy", "from": pointer, "path": "/copied"},
            {"op": "replace", "path": "/metadata/name", "value": "renamed"},
            {"op": "replace", "path": pointer, "value": self.choose_name() if isinstance(old, str) else old},
            {"op": "remove", "path": pointer},
        ]
        operation = self.choose(operations[:-1] if path[-1] in MERGE_KEYS else operations)
        return self.choose([json.dumps, yaml.safe_dump])([operation])

    def make_patch(self, directory, resource, objects):
        if self.random_bool(0.3):
            return {"target": self.get_kind_and_name(resource), "patch": self.make_json_patch(resource)}
        patch = self.make_merge_patch(resource)
        entry = (
            {"patch": yaml.safe_dump(patch)}
            if self.random_bool(0.5)
            else {"path": self.add_file(directory, patch)}
        )
        return entry | self.sample_fields(target=self.make_target(resource))

    def choose_dotted_path(self, resource):
        paths = [path for path, value in self.find_patchable_fields(resource) if isinstance(value, str)]
        path = self.choose(paths or [("metadata", "name")])
        return ".".join(f"[{segment}]" if "." in str(segment) else str(segment) for segment in path)

    def make_replacement(self, directory, resource, objects):
        source = self.choose(objects)
        options = self.sample_fields(0.3, delimiter=self.choose("/:-"), index=self.choose([-1, 0, 1, 5]))
        target = {
            "select": self.get_kind_and_name(resource),
            "fieldPaths": [self.choose_dotted_path(resource)],
            "options": options,
        }
        if self.random_bool(0.4):
            path = self.choose(
                ["metadata.annotations.[a.io/b]", "spec.list.[name=x].value", "spec.other.0", "spec.new"]
            )
            target = {"select": {"kind": resource["kind"]}, "fieldPaths": [path], "options": {"create": True}}
            target |= self.sample_fields(reject=[self.make_name_reference()])
        return {
            "source": self.get_kind_and_name(source)
            | self.sample_fields(fieldPath=self.choose_dotted_path(source)),
            "targets": [target],
        }

    def add_transformer(self, directory, resource, objects):
        specs = [{"path": self.choose(["metadata/labels", "spec/extra"]), "create": self.random_bool(0.5)}]
        names = [{"path": "metadata/name"} | self.sample_fields(kind=resource["kind"])]
        subjects = self.choose(["defaultOnly", "allServiceAccounts", "none"])
        kind, fields = self.choose(
            [
                ("LabelTransformer", {"labels": self.make_labels(), "fieldSpecs": specs}),
                ("AnnotationsTransformer", {"annotations": self.make_string_map(), "fieldSpecs": specs}),
                ("PrefixSuffixTransformer", {"prefix": "x-", "suffix": "-y", "fieldSpecs": names}),
                ("NamespaceTransformer", self.sample_fields(unsetOnly=True, setRoleBindingSubjects=subjects)),
                ("ImageTagTransformer", {"imageTag": {"name": "nginx", "newTag": "9"}}),
                ("PatchTransformer", self.make_patch(directory, resource, objects)),
            ]
        )
        metadata = {"name": f"step{next(self._counter)}", "namespace": self.choose(NAMESPACES)}
        return self.add_file(
            directory, {"apiVersion": "builtin", "kind": kind, "metadata": metadata} | fields
        )
