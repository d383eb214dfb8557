"""Random Kubernetes objects. They use few distinct names, so that most references resolve."""

NAMES = ["web", "db", "web-api", "cache.v2"]
NAMESPACES = ["shop", "infra", "default"]
IMAGES = [
    "nginx",
    "nginx:1.25",
    "ghcr.io/shop/web:v1",
    "localhost:5000/db",
    "redis@sha256:abc",
    "redis:7@sha256:d",
]
STRINGS = [
    "a",
    "b c",
    "1",
    "true",
    "yes",
    "",
    "x: y",
    "é",
    "one\ntwo\n",
    "$(HOST)",
    "$$(HOST) $(PORT)",
    "a/b",
]
WORKLOADS = {
    **dict.fromkeys(["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"], "apps/v1"),
    **dict.fromkeys(["Job", "CronJob"], "batch/v1"),
    **dict.fromkeys(["Pod", "ReplicationController", "PodTemplate"], "v1"),
    "Rollout": "argoproj.io/v1alpha1",
}
RBAC = "rbac.authorization.k8s.io"


def nest_value(path, value):
    """Wrap `value` in one map for each key of the space-separated `path`."""
    for key in reversed(path.split()):
        value = {key: value}
    return value


class RandomObjects:
    """Generates objects and their fields from the seeded `random`."""

    def __init__(self, random):
        self.random = random
        self.choose = random.choice

    def random_bool(self, probability):
        return self.random.random() < probability

    def sample(self, choices, max_count=2, min_count=1):
        return self.random.sample(list(choices), min(len(choices), self.random.randint(min_count, max_count)))

    def sample_fields(self, probability=0.4, **fields):
        """Keep each of `fields` with `probability`."""
        return {key: value for key, value in fields.items() if self.random_bool(probability)}

    def choose_name(self):
        return self.choose(NAMES)

    def make_name_reference(self):
        return {"name": self.choose_name()}

    def make_string_map(self):
        return {key: self.choose(STRINGS) for key in self.sample(["app", "tier", "example.com/team"])}

    def make_labels(self):
        return {
            key: self.choose(["a", "b", "1", "true"]) for key in self.sample(["app", "tier", "x.io/team"])
        }

    def make_env_var(self, name):
        source = {self.choose(["configMapKeyRef", "secretKeyRef"]): self.make_name_reference() | {"key": "k"}}
        return {"name": name} | self.choose([{"value": self.choose(STRINGS)}, {"valueFrom": source}])

    def make_container(self, name):
        ports = [{"containerPort": port, "protocol": "TCP"} for port in self.sample([80, 443, 8080])]
        return {"name": name, "image": self.choose(IMAGES)} | self.sample_fields(
            args=self.sample(STRINGS),
            command=self.sample(STRINGS),
            env=[self.make_env_var(name) for name in self.sample("ABC")],
            envFrom=[{self.choose(["configMapRef", "secretRef"]): self.make_name_reference()}],
            ports=ports,
            volumeMounts=[{"name": "v", "mountPath": path} for path in self.sample(["/a", "/b", "/$(HOST)"])],
            resources=self.choose([{}, {"limits": {"cpu": self.choose([1, "1", "100m", 0.5])}}]),
        )

    def make_volume(self, name):
        sources = [{"configMap": self.make_name_reference()}, {"secret": self.make_name_reference()}]
        return {"name": name} | self.choose(
            [
                {"configMap": self.make_name_reference()},
                {"secret": {"secretName": self.choose_name()}},
                {"persistentVolumeClaim": {"claimName": self.choose_name()}},
                {"projected": {"sources": sources}},
                {"nfs": {"server": "$(HOST)"}},
                {"emptyDir": {}},
            ]
        )

    def make_pod_spec(self):
        term = {"labelSelector": {"matchLabels": self.make_labels()}, "topologyKey": "zone"}
        return {
            "containers": [self.make_container(name) for name in self.sample(["main", "proxy", "log"])]
        } | self.sample_fields(
            0.3,
            initContainers=[self.make_container("init")],
            volumes=[self.make_volume(name) for name in self.sample("uvw")],
            serviceAccountName=self.choose_name(),
            priorityClassName=self.choose_name(),
            imagePullSecrets=[{"name": name} for name in self.sample(NAMES)],
            tolerations=[{"key": key} for key in self.sample("abc")],
            topologySpreadConstraints=[term | {"whenUnsatisfiable": "DoNotSchedule"}],
            affinity=nest_value("podAntiAffinity requiredDuringSchedulingIgnoredDuringExecution", [term]),
        )

    def make_workload(self, kind):
        template = self.sample_fields(0.7, metadata={"labels": self.make_labels()}) | {
            "spec": self.make_pod_spec()
        }
        if kind == "Pod":
            return {"spec": template["spec"]}
        if kind == "PodTemplate":
            return {"template": template}
        selector = (
            self.make_labels() if kind == "ReplicationController" else {"matchLabels": self.make_labels()}
        )
        spec = {"template": template} | self.sample_fields(
            0.6, replicas=self.choose([1, 3]), selector=selector
        )
        if kind == "StatefulSet":
            pvc = {"metadata": self.make_name_reference(), "spec": {"storageClassName": self.choose_name()}}
            spec |= self.sample_fields(0.7, serviceName=self.choose_name(), volumeClaimTemplates=[pvc])
        return nest_value("spec jobTemplate spec" if kind == "CronJob" else "spec", spec)

    def make_role_binding(self):
        subjects = [
            {"kind": self.choose(["ServiceAccount"] * 3 + ["User"]), "name": name}
            | self.sample_fields(0.6, namespace=self.choose(NAMESPACES))
            for name in self.sample([*NAMES, "default"])
        ]
        role = {"apiGroup": RBAC, "kind": self.choose(["Role", "ClusterRole"])} | self.make_name_reference()
        return {"roleRef": role, "subjects": subjects}

    def make_fields_by_kind(self):
        """Return random fields for each kind that is not a workload."""
        service = self.make_name_reference() | self.sample_fields(0.7, namespace=self.choose(NAMESPACES))
        ports = [
            {"port": port, "protocol": "TCP"} | self.sample_fields(name="http")
            for port in self.sample([80, 443])
        ]
        rules = {"rules": [{"resources": ["secrets"], "resourceNames": self.sample(NAMES)}]}
        paths = [nest_value("backend service", self.make_name_reference())]
        selector = {"matchLabels": self.make_labels()}
        return {
            "v1 ConfigMap": self.sample_fields(0.8, data=self.make_string_map()),
            "v1 Secret": self.sample_fields(0.6, data={"k": "YQ=="}, type="Opaque"),
            "v1 Service": {"spec": {"ports": ports} | self.sample_fields(0.7, selector=self.make_labels())},
            "v1 ServiceAccount": self.sample_fields(
                imagePullSecrets=[self.make_name_reference()], secrets=[self.make_name_reference()]
            ),
            "v1 Namespace": {},
            "v1 PersistentVolume": nest_value("spec storageClassName", self.choose_name()),
            "v1 PersistentVolumeClaim": {
                "spec": {"volumeName": self.choose_name(), "storageClassName": self.choose_name()}
            },
            "storage.k8s.io/v1 StorageClass": nest_value("parameters secretName", self.choose_name()),
            "scheduling.k8s.io/v1 PriorityClass": {"value": 1000000},
            f"{RBAC}/v1 Role": rules,
            f"{RBAC}/v1 ClusterRole": rules,
            f"{RBAC}/v1 RoleBinding": self.make_role_binding(),
            f"{RBAC}/v1 ClusterRoleBinding": self.make_role_binding(),
            "networking.k8s.io/v1 Ingress": {
                "spec": {
                    "rules": [{"host": "$(HOST)", "http": {"paths": paths}}],
                    "tls": [{"secretName": self.choose_name(), "hosts": ["$(HOST)"]}],
                }
            },
            "networking.k8s.io/v1 NetworkPolicy": {
                "spec": {
                    "podSelector": self.choose([{}, selector]),
                    "ingress": [{"from": [{"podSelector": selector}]}],
                }
            },
            "policy/v1 PodDisruptionBudget": {"spec": self.sample_fields(0.7, selector=selector)},
            "autoscaling/v2 HorizontalPodAutoscaler": nest_value(
                "spec scaleTargetRef",
                {"kind": self.choose(["Deployment", "StatefulSet"])} | self.make_name_reference(),
            ),
            "apiregistration.k8s.io/v1 APIService": nest_value("spec service", service),
            "apiextensions.k8s.io/v1 CustomResourceDefinition": nest_value(
                "spec conversion webhook clientConfig service", service
            ),
            "admissionregistration.k8s.io/v1 MutatingWebhookConfiguration": {
                "webhooks": [
                    {"name": name, "clientConfig": {"service": service}} for name in self.sample("ab")
                ]
            },
            "example.com/v1 Database": {
                "spec": {"secretRef": self.make_name_reference(), "users": [self.make_name_reference()]}
            },
        }

    def make_fields(self, api_version, kind):
        return (
            self.make_workload(kind)
            if kind in WORKLOADS
            else self.make_fields_by_kind()[f"{api_version} {kind}"]
        )

    def make_object(self, namespace):
        kinds = [f"{version} {kind}" for kind, version in WORKLOADS.items()] + list(
            self.make_fields_by_kind()
        )
        api_version, kind = self.choose(
            [*kinds, *["apps/v1 Deployment", "v1 Service", "v1 ConfigMap"] * 3]
        ).split()
        metadata = self.make_name_reference() | self.sample_fields(
            labels=self.make_labels(), annotations=self.make_string_map()
        )
        metadata |= self.sample_fields(0.1, finalizers=self.sample("abc"), namespace=self.choose(NAMESPACES))
        if namespace and not kind.startswith(("Cluster", "Namespace", "Custom")):
            metadata["namespace"] = namespace
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata} | self.make_fields(
            api_version, kind
        )
