"""Synthetic repositories of any size. Each function writes one under `root`, and returns its build path."""

import json

APP_TEMPLATE = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
  labels:
    app: NAME
spec:
  replicas: 2
  selector:
    matchLabels:
      app: NAME
  template:
    metadata:
      labels:
        app: NAME
    spec:
      serviceAccountName: NAME
      containers:
      - name: main
        image: registry.example.com/NAME/server:1.4.2
        args: ["--port=8080", "--verbose"]
        ports:
        - containerPort: 8080
        envFrom:
        - configMapRef:
            name: NAME
        resources:
          requests: {cpu: 100m, memory: 128Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: NAME
spec:
  selector:
    app: NAME
  ports:
  - port: 80
    targetPort: 8080
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: NAME
"""


def _write_kustomization(directory, **fields):
    directory.mkdir(parents=True, exist_ok=True)
    lines = []
    for field, value in fields.items():
        if isinstance(value, list):
            lines += [
                f"{field}:",
                *(f"- {item if isinstance(item, str) else json.dumps(item)}" for item in value),
            ]
        else:
            lines.append(f"{field}: {value}")
    (directory / "kustomization.yaml").write_text("\n".join(lines) + "\n")
    return directory


def _write_app(root, name):
    directory = root / "apps" / name
    directory.mkdir(parents=True)
    (directory / "app.yaml").write_text(APP_TEMPLATE.replace("NAME", name))
    (directory / "kustomization.yaml").write_text(
        f"resources:\n- app.yaml\nconfigMapGenerator:\n"
        f"- name: {name}\n  literals:\n  - OWNER={name}\n  - LEVEL=info\n"
    )
    return f"../apps/{name}"


def _make_app_names(app_count):
    return [f"app-{index}" for index in range(app_count)]


def write_apps(root, app_count, **fields):
    """Write `app_count` apps of 4 objects, and an overlay with `fields` that renames and labels them."""
    return _write_kustomization(
        root / "overlay",
        resources=[_write_app(root, name) for name in _make_app_names(app_count)],
        namespace="shop",
        namePrefix="prod-",
        labels=[{"pairs": {"team": "shop"}, "includeSelectors": True}],
        **fields,
    )


def _make_replicas_patch(name):
    patch = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {"replicas": 5},
    }
    return {"patch": json.dumps(patch)}


def write_patches(root, app_count):
    """Like `write_apps`, with a merge patch, a JSON patch, an image and a replica count for each app."""
    operations = json.dumps([{"op": "add", "path": "/spec/type", "value": "NodePort"}])
    names = _make_app_names(app_count)
    return write_apps(
        root,
        app_count,
        patches=[
            *map(_make_replicas_patch, names),
            *({"patch": operations, "target": {"kind": "Service", "name": name}} for name in names),
        ],
        images=[{"name": f"registry.example.com/{name}/server", "newTag": "2.0.0"} for name in names],
        replicas=[{"name": name, "count": 3} for name in names],
    )


def write_replacements(root, app_count):
    """Like `write_apps`, with a replacement for each app."""

    def make_replacement(name):
        target = {"select": {"kind": "Deployment", "name": name}, "options": {"create": True}}
        path = "spec.template.spec.containers.[name=main].env.[name=HOST].value"
        return {"source": {"kind": "Service", "name": name}, "targets": [target | {"fieldPaths": [path]}]}

    return write_apps(root, app_count, replacements=list(map(make_replacement, _make_app_names(app_count))))


def write_components(root, app_count):
    """Like `write_apps`, with a component that patches each app."""
    for name in _make_app_names(app_count):
        _write_kustomization(
            root / "components" / name, kind="Component", patches=[_make_replicas_patch(name)]
        )
    return write_apps(
        root, app_count, components=[f"../components/{name}" for name in _make_app_names(app_count)]
    )


def write_overlays(root, app_count):
    """Write `app_count` overlays of one base, all in one namespace."""
    base = _write_app(root, "web")
    for name in _make_app_names(app_count):
        _write_kustomization(root / name, resources=[base], namePrefix=f"{name}-")
    return _write_kustomization(
        root / "all", resources=[f"../{name}" for name in _make_app_names(app_count)], namespace="shop"
    )
