- apiVersion: kustodian.dev/v1alpha1
  kind: KustomizeInventory
  build: app
  metadata:
    creationTimestamp: '2027-01-08T15:34:30Z'
    generation: 5
    labels:
      kustodian.dev/build: app
    name: app.0
    namespace: shop
    uid: 8d75dc2c-6271-426d-8bc9-48724d3999e9
  objects:
  - digest: 0b2b3634e1145dd5dfb1
    fields: 069f28163dc345481e18
    group: rbac.authorization.k8s.io
    kind: ClusterRole
    name: shop-reader
    state: Owned
    uid: 2a007a10-6d7e-4cb0-b00f-17995900488e
    version: v1
  - digest: b3bf1147286c267aacb0
    fields: 9381c3d3eec61d96f511
    kind: ConfigMap
    name: applied-once
    namespace: shop
    state: Owned
    uid: 0ca5ebb2-d51a-4465-8952-5184c97cf377
    version: v1
  - bound: true
    digest: dd3e49147edf9e6c5b1a
    fields: 8c949b85ab5b0a1a8cc5
    kind: PersistentVolumeClaim
    name: data
    namespace: shop
    state: Owned
    uid: d2c6fb84-bdce-46de-827c-8b8f07b9f00e
    version: v1
  - digest: 7c1d399f4567bba439c6
    fields: c0b0d3ef9d6b272f1c6e
    kind: Secret
    name: database
    namespace: shop
    state: Owned
    uid: 70891e13-5b9a-465f-aa14-e9be34e1c3fe
    version: v1
  - digest: 7843d7516ab8c0fa4191
    fields: 3e766eacb2cfd75c89ce
    group: batch
    kind: Job
    name: migrate
    namespace: shop
    run: 1621e82a635a1ede2fce
    state: Owned
    uid: 8617df97-7c45-4fe5-bfc1-23b748787a4d
    version: v1
  - digest: e87317a12cc3f8a7338b
    fields: b11fa3be213e398fa95e
    keep: true
    kind: ConfigMap
    name: protected
    namespace: shop
    state: Owned
    uid: 5ffa1935-bedb-4c97-a86c-e9ec53b3f4c3
    version: v1
  - digest: 5ce88f23c47d59f8d7bc
    fields: c533efc7fcf01f6ca207
    kind: ConfigMap
    name: remote-base
    namespace: shop
    state: Owned
    uid: d6ae2413-aeae-4ae2-abe2-66723afb6a93
    version: v1
  - bound: true
    digest: c7cf1b5f634873d683e1
    fields: 8c949b85ab5b0a1a8cc5
    kind: PersistentVolumeClaim
    name: retained
    namespace: shop
    state: Retained
    uid: 08c4670d-a361-49fe-9aac-aaa7fdba6b09
    version: v1
  - digest: 52704306d7a2de51f46a
    fields: b0c34eaf58cfc8b953fb
    group: batch
    kind: Job
    name: seed
    namespace: shop
    run: 91d29b8295c66f00b3aa
    state: Owned
    uid: 3aa4819d-a155-440e-9d98-46628ffd1a07
    version: v1
  - digest: 2356f2ed1f9deb8e3500
    fields: d5577ff13be99fb68441
    kind: ConfigMap
    name: settings-g5mh25c546
    namespace: shop
    state: Owned
    uid: bb0fd8b2-9624-4fe3-b02c-6e4d47d966d4
    version: v1
  - digest: 2e7ac054e4d2b5c4f136
    fields: 7ce37afa8cc17b40912c
    kind: Service
    name: web
    namespace: shop
    state: Owned
    uid: 21872c67-91cc-4939-84c5-0f00226c985b
    version: v1
  - digest: d806b88d21373b16fc77
    fields: 6d894ae7a6b2ac534df7
    group: apps
    kind: Deployment
    name: web
    namespace: shop
    state: Owned
    uid: a49e3ea6-e346-480f-bb9d-f9369ecf60ac
    version: v1
  record:
    appliedCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
    approvals: 0
    begun:
      inputs: f894891584dbd412feda
      objects: c222c403098dda1628a8
      spec:
        overlay:
          images:
          - name: app
            newTag: '2'
        source:
          commit: 79a62f3c6138893efc4519f63ef7442962eeded5
          path: app
          pins:
          - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
            ref: main
            url: http://127.0.0.1:32480/shop.git
          ref: main
          url: http://127.0.0.1:32480/shop.git
        substitute:
          from:
          - kind: ConfigMap
            name: none
            optional: true
          vars:
            REGION: eu
    finished: true
    healthy:
      inputs: f894891584dbd412feda
      objects: c222c403098dda1628a8
      spec:
        overlay:
          images:
          - name: app
            newTag: '2'
        source:
          commit: 79a62f3c6138893efc4519f63ef7442962eeded5
          path: app
          pins:
          - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
            ref: main
            url: http://127.0.0.1:32480/shop.git
          ref: main
          url: http://127.0.0.1:32480/shop.git
        substitute:
          from:
          - kind: ConfigMap
            name: none
            optional: true
          vars:
            REGION: eu
    key: 1bb56aa741c8a24e022d
    runs:
    - job: 1621e82a635a1ede2fce
    - job: 91d29b8295c66f00b3aa
    serial: 5
- apiVersion: kustodian.dev/v1alpha1
  kind: KustomizeInventory
  build: drifted
  metadata:
    creationTimestamp: '2027-01-08T15:34:38Z'
    generation: 2
    labels:
      kustodian.dev/build: drifted
    name: drifted.0
    namespace: shop
    uid: e429f191-1924-4c26-a8af-a8c6533aaa38
  objects:
  - digest: 24649648f34acfb0e840
    fields: 2b496a2535dcb79d183c
    kind: ConfigMap
    name: drifted
    namespace: shop
    state: Owned
    uid: f507c118-6f1c-460c-a4b3-40f693b51505
    version: v1
  record:
    appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    approvals: 0
    begun:
      inputs: 3c5c5432193dee3cbd0d
      objects: 492ab158065a4fbfde98
      spec:
        overlay: {}
        source:
          commit: b77173048d11d136d6b494d2f0701a0065ff9d62
          path: drifted
          pins: []
          url: http://127.0.0.1:32480/shop.git
    finished: true
    healthy:
      inputs: 3c5c5432193dee3cbd0d
      objects: 492ab158065a4fbfde98
      spec:
        overlay: {}
        source:
          commit: b77173048d11d136d6b494d2f0701a0065ff9d62
          path: drifted
          pins: []
          url: http://127.0.0.1:32480/shop.git
    key: 72ae16a1f9cba508bf74
    runs: []
    serial: 2
- apiVersion: kustodian.dev/v1alpha1
  kind: KustomizeInventory
  build: new-owner
  metadata:
    creationTimestamp: '2027-01-08T15:34:38Z'
    generation: 3
    labels:
      kustodian.dev/awaiting: 'true'
      kustodian.dev/build: new-owner
    name: new-owner.0
    namespace: shop
    uid: 1de4b32c-bfc8-43cf-91ad-7bbb3efdfcfb
  objects:
  - digest: a945b6c167fe1eddac45
    fields: b3197a624a0316957de5
    kind: ConfigMap
    name: released
    namespace: shop
    released: true
    state: Owned
    uid: a51e7ea5-5fec-42cd-aa29-d937fb2a5038
    version: v1
  - kind: ConfigMap
    name: shared
    namespace: shop
    state: Awaited
    version: v1
  record:
    appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    approvals: 0
    begun:
      inputs: 160a7a53f9da6d19292e
      objects: e6c8370503a9d8c2d37d
      spec:
        overlay: {}
        source:
          commit: b77173048d11d136d6b494d2f0701a0065ff9d62
          path: new-owner
          pins: []
          url: http://127.0.0.1:32480/shop.git
    finished: true
    healthy:
      inputs: 160a7a53f9da6d19292e
      objects: e6c8370503a9d8c2d37d
      spec:
        overlay: {}
        source:
          commit: b77173048d11d136d6b494d2f0701a0065ff9d62
          path: new-owner
          pins: []
          url: http://127.0.0.1:32480/shop.git
    key: 3373b6be62eadfe67237
    runs: []
    serial: 3
- apiVersion: kustodian.dev/v1alpha1
  kind: KustomizeInventory
  build: pending
  metadata:
    creationTimestamp: '2027-01-08T15:34:38Z'
    generation: 2
    labels:
      kustodian.dev/build: pending
    name: pending.0
    namespace: shop
    uid: 1d91332c-ade4-4cc7-8103-106049d7ca6b
  objects:
  - digest: b5eb8f2be692cbda74e0
    fields: e9d0d2a39237bf36d83d
    kind: ConfigMap
    name: changed
    namespace: shop
    state: Owned
    uid: cad0bcd8-7dbb-4814-8fa7-52baa8906e6c
    version: v1
  - digest: 37d90c8444c9165726f6
    fields: e9d0d2a39237bf36d83d
    kind: ConfigMap
    name: deleted
    namespace: shop
    state: Owned
    uid: 75d967ff-a0e2-4943-b3f3-f89488754615
    version: v1
  - digest: 3bb5716b13bc142dd326
    fields: 95ebbcbf3d241d659963
    keep: true
    kind: ConfigMap
    name: not-pruned
    namespace: shop
    state: Owned
    uid: 0554970c-a7b5-4a9d-b047-2837b0035c57
    version: v1
  - digest: ed5d137f19b84074d19b
    fields: ba20e52201e4db6ff9da
    kind: ConfigMap
    name: recreated
    namespace: shop
    state: Owned
    uid: 3e2ea531-dbd7-42a0-8bc0-4575f1552a6d
    version: v1
  record:
    appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    approvals: 1
    begun:
      inputs: 0924b377c56cce6bf69c
      objects: 56967250f3cd4d57599a
      spec:
        overlay: {}
        source:
          commit: b77173048d11d136d6b494d2f0701a0065ff9d62
          path: pending
          pins: []
          url: http://127.0.0.1:32480/shop.git
    finished: true
    healthy:
      inputs: 0924b377c56cce6bf69c
      objects: 56967250f3cd4d57599a
      spec:
        overlay: {}
        source:
          commit: b77173048d11d136d6b494d2f0701a0065ff9d62
          path: pending
          pins: []
          url: http://127.0.0.1:32480/shop.git
    key: f018ac29300344fb9753
    runs: []
    serial: 2
- apiVersion: kustodian.dev/v1alpha1
  kind: KustomizeInventory
  build: previous-owner
  metadata:
    creationTimestamp: '2027-01-08T15:34:38Z'
    generation: 3
    labels:
      kustodian.dev/build: previous-owner
    name: previous-owner.0
    namespace: shop
    uid: 62606b8b-7d23-4cc3-a9ad-dcbf13192df2
  objects:
  - digest: fb7920321669e1bf52d5
    fields: 9b4bcdbbc9e06ae03c2d
    kind: ConfigMap
    name: shared
    namespace: shop
    state: Owned
    uid: a8b87eec-ab09-474f-a60b-63f4aa1e244a
    version: v1
  record:
    appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    approvals: 0
    begun:
      inputs: 6a2374430b3ddab20424
      objects: e26f13691b20bd1a97af
      spec:
        overlay: {}
        source:
          commit: b77173048d11d136d6b494d2f0701a0065ff9d62
          path: previous-owner
          pins: []
          url: http://127.0.0.1:32480/shop.git
    finished: true
    healthy:
      inputs: 6a2374430b3ddab20424
      objects: e26f13691b20bd1a97af
      spec:
        overlay: {}
        source:
          commit: b77173048d11d136d6b494d2f0701a0065ff9d62
          path: previous-owner
          pins: []
          url: http://127.0.0.1:32480/shop.git
    key: 71491f1ed84e246e6634
    runs: []
    serial: 3
- apiVersion: kustodian.dev/v1alpha1
  kind: KustomizeInventory
  build: rolled-back
  metadata:
    creationTimestamp: '2027-01-08T15:34:32Z'
    generation: 7
    labels:
      kustodian.dev/build: rolled-back
    name: rolled-back.0
    namespace: shop
    uid: ee3e6065-c94e-4aa2-b591-b636cb4adbfb
  objects:
  - digest: bc7574ceab7757657bec
    fields: 473dc87b7ed6f2821300
    kind: ConfigMap
    name: rolled-back
    namespace: shop
    state: Owned
    uid: 1ac6d1b9-9c34-47b9-87ea-6d4be5b82042
    version: v1
  record:
    appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    approvals: 2
    begun:
      inputs: 34764b21250ab0b9f986
      objects: 0bea010c8dc7c4438967
      spec:
        decryption:
          secretRef:
            name: sops-keys
        overlay:
          images:
          - name: app
            newTag: '2'
        source:
          commit: b77173048d11d136d6b494d2f0701a0065ff9d62
          path: rolled-back
          pins:
          - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
            ref: main
            url: http://127.0.0.1:32480/shop.git
          - sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
            url: http://127.0.0.1:32480/shop.git/file.yaml
          ref: main
          secretRef:
            name: git-credentials
          url: http://127.0.0.1:32480/shop.git
        substitute:
          from:
          - kind: ConfigMap
            name: none
            optional: true
          vars:
            REGION: eu
    finished: true
    healthy:
      inputs: 34764b21250ab0b9f986
      objects: 0bea010c8dc7c4438967
      spec:
        decryption:
          secretRef:
            name: sops-keys
        overlay:
          images:
          - name: app
            newTag: '2'
        source:
          commit: b77173048d11d136d6b494d2f0701a0065ff9d62
          path: rolled-back
          pins:
          - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
            ref: main
            url: http://127.0.0.1:32480/shop.git
          - sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
            url: http://127.0.0.1:32480/shop.git/file.yaml
          ref: main
          secretRef:
            name: git-credentials
          url: http://127.0.0.1:32480/shop.git
        substitute:
          from:
          - kind: ConfigMap
            name: none
            optional: true
          vars:
            REGION: eu
    ignore: 80d53b4c679a9029f5b2
    key: 20455263d0b616f8d3b7
    rollback:
      cause: 'Job shop/failed-upgrade: BackoffLimitExceeded: Job has reached the specified backoff limit'
      spec: 19ce1f8128c4e55338a8
    runs:
    - failure: 'BackoffLimitExceeded: Job has reached the specified backoff limit'
      job: 18b96008c6fb5bc9ccff
    serial: 7
- apiVersion: kustodian.dev/v1alpha1
  kind: KustomizeInventory
  build: sharded-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
  metadata:
    creationTimestamp: '2027-01-08T15:34:22Z'
    generation: 5
    labels:
      kustodian.dev/build: sharded-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-2eb5383a313e14ec
    name: sharded-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-2eb5383a313e14ec.0
    namespace: shop
    uid: 717f2571-8c38-42da-a885-3e1c03e36750
  objects:
  - digest: d8e557f56cae0bdc403d
    fields: d433d8a4055e6787377c
    kind: ConfigMap
    name: shard-000
    namespace: shop
    state: Owned
    uid: 0f7c35b8-2e1c-4398-9221-28d1b4b660a7
    version: v1
  record:
    appliedCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
    approvals: 1
    begun:
      inputs: 12ed40db3498347fbe26
      objects: ed6a6838ee62fa0a20cc
      spec:
        overlay: {}
        source:
          commit: 79a62f3c6138893efc4519f63ef7442962eeded5
          path: sharded
          pins: []
          url: http://127.0.0.1:32480/shop.git
    finished: true
    healthy:
      inputs: 12ed40db3498347fbe26
      objects: ed6a6838ee62fa0a20cc
      spec:
        overlay: {}
        source:
          commit: 79a62f3c6138893efc4519f63ef7442962eeded5
          path: sharded
          pins: []
          url: http://127.0.0.1:32480/shop.git
    key: d8d70e4d956ca670af60
    runs: []
    serial: 5
- apiVersion: kustodian.dev/v1alpha1
  kind: KustomizeInventory
  build: sharded-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
  metadata:
    creationTimestamp: '2027-01-08T15:34:22Z'
    generation: 2
    labels:
      kustodian.dev/build: sharded-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-2eb5383a313e14ec
    name: sharded-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-2eb5383a313e14ec.1
    namespace: shop
    uid: 549cfeb8-10e3-42c9-81d7-de7f814984c2
  objects:
  - digest: 14f4e95e01e1d7388c01
    fields: 6d968083acd8a77dd056
    kind: ConfigMap
    name: shard-250
    namespace: shop
    state: Owned
    uid: c2c0f21b-8007-427a-9010-d53dc0dc2f1a
    version: v1
- apiVersion: kustodian.dev/v1alpha1
  kind: KustomizeInventory
  build: suspended
  metadata:
    creationTimestamp: '2027-01-08T15:34:40Z'
    generation: 2
    labels:
      kustodian.dev/build: suspended
    name: suspended.0
    namespace: shop
    uid: 0097a2bb-a3e8-417d-b5ee-f2b4e7c07294
  objects:
  - digest: 9d6061f5b2c2d4e0b264
    fields: b6c070fab39bf458841c
    kind: ConfigMap
    name: suspended
    namespace: shop
    state: Owned
    uid: 5726cda8-c57d-4c6d-bfcd-1317c59287c8
    version: v1
  record:
    appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    approvals: 0
    begun:
      inputs: 8cf3164fe6634c5cdbe7
      objects: 659dc7670b36fe87f5b2
      spec:
        overlay: {}
        source:
          commit: b77173048d11d136d6b494d2f0701a0065ff9d62
          path: suspended
          pins: []
          url: http://127.0.0.1:32480/shop.git
    finished: true
    healthy:
      inputs: 8cf3164fe6634c5cdbe7
      objects: 659dc7670b36fe87f5b2
      spec:
        overlay: {}
        source:
          commit: b77173048d11d136d6b494d2f0701a0065ff9d62
          path: suspended
          pins: []
          url: http://127.0.0.1:32480/shop.git
    key: 2ab46ecae291ea8e43f4
    runs: []
    serial: 2
- apiVersion: kustodian.dev/v1alpha1
  kind: KustomizeInventory
  build: unhealthy
  metadata:
    creationTimestamp: '2027-01-08T15:34:38Z'
    generation: 5
    labels:
      kustodian.dev/build: unhealthy
    name: unhealthy.0
    namespace: shop
    uid: 279bdbfe-8119-43bb-83e4-b55b57f92095
  objects:
  - digest: a8575aef4daef1a8074c
    fields: dfcf617ba71b85afc632
    kind: ConfigMap
    name: leaving
    namespace: shop
    state: Leaving
    uid: b6cf0d1a-0a9f-4144-9d1f-11bc4a8ff762
    version: v1
  - digest: 527bd5c22589e47c6e4c
    fields: 9b90d1ceee98715f0915
    group: batch
    kind: Job
    name: failed-check
    namespace: shop
    run: efaf8e06253ac8589021
    state: Owned
    uid: 1e87956d-07d7-4e84-812f-bac2d84c58e7
    version: v1
  - intent: deea4c0d0e3d8b2c142c
    kind: ConfigMap
    name: next-wave
    namespace: shop
    state: Owned
    version: v1
  record:
    appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    approvals: 0
    begun:
      inputs: c584809ef3bd2faac698
      objects: b9781105400bee986703
      spec:
        overlay: {}
        source:
          commit: 79a62f3c6138893efc4519f63ef7442962eeded5
          path: unhealthy
          pins: []
          url: http://127.0.0.1:32480/shop.git
    finished: false
    healthy:
      inputs: 486f0c6332a157fe50b6
      objects: 7a8d75155d092ef5fa78
      spec:
        overlay: {}
        source:
          commit: b77173048d11d136d6b494d2f0701a0065ff9d62
          path: unhealthy
          pins: []
          url: http://127.0.0.1:32480/shop.git
    key: fbec94df1a719b1154c4
    runs:
    - failure: 'BackoffLimitExceeded: Job has reached the specified backoff limit'
      job: efaf8e06253ac8589021
    serial: 5
