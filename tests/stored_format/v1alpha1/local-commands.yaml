- command: plugin install http://127.0.0.1:32480/shop.git//plugins?ref=b77173048d11d136d6b494d2f0701a0065ff9d62
  files: {}
  exitCode: 0
  output:
    items:
    - name: example.com/v1/TeamLabel
      version: b77173048d11d136d6b494d2f0701a0065ff9d62
      digest: sha256:b2570e5906c9355b7dfddf3e0475f423ae04e712d5575202af5d6c888c76262d
      source: http://127.0.0.1:32480/shop.git//plugins?ref=b77173048d11d136d6b494d2f0701a0065ff9d62
      folder: $HOME/.config/kustomize/plugin/example.com/v1/teamlabel
      modified: false
- command: plugin list
  files: {}
  exitCode: 0
  output:
    items:
    - name: example.com/v1/TeamLabel
      version: b77173048d11d136d6b494d2f0701a0065ff9d62
      digest: sha256:b2570e5906c9355b7dfddf3e0475f423ae04e712d5575202af5d6c888c76262d
      source: http://127.0.0.1:32480/shop.git//plugins?ref=b77173048d11d136d6b494d2f0701a0065ff9d62
      folder: $HOME/.config/kustomize/plugin/example.com/v1/teamlabel
      modified: false
- command: diff -f build.yaml --from b77173048d11d136d6b494d2f0701a0065ff9d62
  files: &id001
    build.yaml: "apiVersion: kustodian.dev/v1alpha1\nkind: KustomizeBuild\nmetadata:\n  labels: {}\n  name: pending\n\
      \  namespace: shop\nspec:\n  approval: Manual\n  serviceAccountName: deployer\n  source: {commit: 79a62f3c6138893efc4519f63ef7442962eeded5,\
      \ path: pending, ref: main, url: 'http://127.0.0.1:32480/shop.git'}\n"
  exitCode: 1
  output:
    items:
    - namespace: shop
      name: pending
      from: b77173048d11d136d6b494d2f0701a0065ff9d62
      to: 79a62f3c6138893efc4519f63ef7442962eeded5
      objects:
      - group: ''
        kind: ConfigMap
        namespace: shop
        name: adopted
        action: create
        message: ''
        fields:
        - path: data
          after:
            key: value
      - group: ''
        kind: ConfigMap
        namespace: shop
        name: created
        action: create
        message: ''
        fields:
        - path: data
          after:
            key: value
      - group: ''
        kind: ConfigMap
        namespace: shop
        name: changed
        action: change
        message: ''
        fields:
        - path: data.key
          before: value
          after: new
      - group: ''
        kind: ConfigMap
        namespace: shop
        name: recreated
        action: change
        message: ''
        fields:
        - path: data.version
          before: '1'
          after: '2'
      - group: ''
        kind: ConfigMap
        namespace: shop
        name: deleted
        action: delete
        message: ''
        fields: []
      - group: ''
        kind: ConfigMap
        namespace: shop
        name: not-pruned
        action: retain
        message: it is marked to be kept
        fields: []
      remarks: []
- command: pin build.yaml --check --enable-alpha-plugins
  files:
    build.yaml: "apiVersion: kustodian.dev/v1alpha1\nkind: KustomizeBuild\nmetadata:\n  labels: {}\n  name: app\n\
      \  namespace: shop\nspec:\n  serviceAccountName: deployer\n  source: {commit: b77173048d11d136d6b494d2f0701a0065ff9d62,\
      \ path: app, ref: main, url: 'http://127.0.0.1:32480/shop.git'}\n"
  exitCode: 1
  output:
    items:
    - file: build.yaml
      namespace: shop
      name: app
      unpinned:
      - http://127.0.0.1:32480/shop.git at main
- command: pin build.yaml --enable-alpha-plugins
  files:
    build.yaml: "apiVersion: kustodian.dev/v1alpha1\nkind: KustomizeBuild\nmetadata:\n  labels: {}\n  name: app\n\
      \  namespace: shop\nspec:\n  serviceAccountName: deployer\n  source: {commit: b77173048d11d136d6b494d2f0701a0065ff9d62,\
      \ path: app, ref: main, url: 'http://127.0.0.1:32480/shop.git'}\n"
  exitCode: 0
  output:
    items:
    - file: build.yaml
      namespace: shop
      name: app
      from: b77173048d11d136d6b494d2f0701a0065ff9d62
      to: 79a62f3c6138893efc4519f63ef7442962eeded5
      changed: true
      added:
      - commit: 79a62f3c6138893efc4519f63ef7442962eeded5
        author: devcluster
        date: '2027-01-08'
        subject: Upgrade
      removed: []
      more: false
      pins:
      - url: http://127.0.0.1:32480/shop.git
        ref: main
        commit: 79a62f3c6138893efc4519f63ef7442962eeded5
- command: pin build.yaml --ref b77173048d11d136d6b494d2f0701a0065ff9d62
  files: *id001
  exitCode: 0
  output:
    items:
    - file: build.yaml
      namespace: shop
      name: pending
      from: 79a62f3c6138893efc4519f63ef7442962eeded5
      to: b77173048d11d136d6b494d2f0701a0065ff9d62
      changed: true
      added: []
      removed:
      - commit: 79a62f3c6138893efc4519f63ef7442962eeded5
        author: devcluster
        date: '2027-01-08'
        subject: Upgrade
      more: false
      pins: []
- command: plugin remove TeamLabel
  files: {}
  exitCode: 0
  output:
    items:
    - name: example.com/v1/TeamLabel
      version: b77173048d11d136d6b494d2f0701a0065ff9d62
      digest: sha256:b2570e5906c9355b7dfddf3e0475f423ae04e712d5575202af5d6c888c76262d
      source: http://127.0.0.1:32480/shop.git//plugins?ref=b77173048d11d136d6b494d2f0701a0065ff9d62
      folder: $HOME/.config/kustomize/plugin/example.com/v1/teamlabel
      modified: false
- command: init --dry-run --name web --set url=http://127.0.0.1:32480/shop.git
  files: {}
  exitCode: 0
  output:
    files:
    - base/deployment.yaml
    - base/kustomization.yaml
    - base/service.yaml
    - cluster/web-production/access.yaml
    - cluster/web-production/build.yaml
    - cluster/web-staging/access.yaml
    - cluster/web-staging/build.yaml
    - overlays/production/kustomization.yaml
    - overlays/staging/kustomization.yaml
    nextSteps:
    - Commit these files, and push them.
    - 'Pin the builds to that commit, and push the pins too: kustodian pin cluster/*/build.yaml'
    - 'As an administrator, create the builds: kubectl apply --recursive -f cluster/'
