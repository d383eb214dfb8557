- apiVersion: kustodian.dev/v1alpha1
  kind: KustomizeBuild
  metadata:
    creationTimestamp: '2027-01-08T15:34:29Z'
    finalizers:
    - kustodian.dev/finalizer
    generation: 2
    name: app
    namespace: shop
    uid: 17e14f1f-bd70-4a9d-b13f-516c4a71e8fe
  spec:
    approval: Auto
    deletionPolicy: Prune
    drift: Correct
    overlay:
      images:
      - name: app
        newTag: '2'
    prune: Safe
    rollback: false
    serviceAccountName: deployer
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
    suspend: false
    timeout: 5m
    wait: true
  status:
    appliedCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
    attemptedCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
    conditions:
    - lastTransitionTime: '2027-01-08T15:34:31Z'
      message: Applied 79a62f3c6138893efc4519f63ef7442962eeded5
      observedGeneration: 2
      reason: Succeeded
      status: 'True'
      type: Ready
    healthyCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
    history:
    - commit: 79a62f3c6138893efc4519f63ef7442962eeded5
      reason: Succeeded
      time: '2027-01-08T15:34:32Z'
    - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
      reason: Succeeded
      time: '2027-01-08T15:34:31Z'
    objects: 11
    observedGeneration: 2
    plugins:
    - digest: sha256:b2570e5906c9355b7dfddf3e0475f423ae04e712d5575202af5d6c888c76262d
      name: example.com/v1/TeamLabel
      version: b77173048d11d136d6b494d2f0701a0065ff9d62
    retained:
    - kind: PersistentVolumeClaim
      name: retained
      namespace: shop
      reason: 'it may hold data; to have it deleted, annotate it with kustodian.dev/prune: enabled'
    skipped:
    - kind: Job
      name: smoke-test
      namespace: shop
      reason: it is a test hook
- apiVersion: kustodian.dev/v1alpha1
  kind: KustomizeBuild
  metadata:
    creationTimestamp: '2027-01-08T15:34:38Z'
    finalizers:
    - kustodian.dev/finalizer
    generation: 1
    name: drifted
    namespace: shop
    uid: 7e70e05e-ca18-4557-a2c2-08a3661dbb3c
  spec:
    approval: Auto
    deletionPolicy: Prune
    drift: Report
    prune: Safe
    rollback: false
    serviceAccountName: deployer
    source:
      commit: b77173048d11d136d6b494d2f0701a0065ff9d62
      path: drifted
      url: http://127.0.0.1:32480/shop.git
    suspend: false
    timeout: 5m
    wait: true
  status:
    appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    attemptedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    conditions:
    - lastTransitionTime: '2027-01-08T15:34:38Z'
      message: Applied b77173048d11d136d6b494d2f0701a0065ff9d62
      observedGeneration: 1
      reason: Succeeded
      status: 'True'
      type: Ready
    drifted:
    - fields:
      - data.key
      kind: ConfigMap
      manager: kubectl-patch
      name: drifted
      namespace: shop
      reason: it was changed
    healthyCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    history:
    - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
      reason: Succeeded
      time: '2027-01-08T15:34:38Z'
    objects: 1
    observedGeneration: 1
- apiVersion: kustodian.dev/v1alpha1
  kind: KustomizeBuild
  metadata:
    creationTimestamp: '2027-01-08T15:34:38Z'
    finalizers:
    - kustodian.dev/finalizer
    generation: 2
    name: new-owner
    namespace: shop
    uid: a76c5852-b1d5-4da9-a716-57bd52a6d89a
  spec:
    approval: Auto
    deletionPolicy: Prune
    drift: Correct
    prune: Safe
    rollback: false
    serviceAccountName: deployer
    source:
      commit: 79a62f3c6138893efc4519f63ef7442962eeded5
      path: new-owner
      url: http://127.0.0.1:32480/shop.git
    suspend: false
    timeout: 5m
    wait: true
  status:
    appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    attemptedCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
    conditions:
    - lastTransitionTime: '2027-01-08T15:34:38Z'
      message: ConfigMap shop/shared belongs to the build shop/previous-owner. Take it out of one of the two; it
        passes over when its owner lets go
      observedGeneration: 2
      reason: OwnershipConflict
      status: 'False'
      type: Ready
    - lastTransitionTime: '2027-01-08T15:34:38Z'
      message: ConfigMap shop/shared belongs to the build shop/previous-owner. Take it out of one of the two; it
        passes over when its owner lets go
      observedGeneration: 2
      reason: OwnershipConflict
      status: 'True'
      type: Stalled
    healthyCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    history:
    - commit: 79a62f3c6138893efc4519f63ef7442962eeded5
      reason: OwnershipConflict
      time: '2027-01-08T15:34:38Z'
    - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
      reason: Succeeded
      time: '2027-01-08T15:34:38Z'
    objects: 1
    observedGeneration: 2
- apiVersion: kustodian.dev/v1alpha1
  kind: KustomizeBuild
  metadata:
    annotations:
      kustodian.dev/approve: a8e95f0b97ff5a5a0a4e
    creationTimestamp: '2027-01-08T15:34:37Z'
    finalizers:
    - kustodian.dev/finalizer
    generation: 2
    name: pending
    namespace: shop
    uid: 1cb57c74-9330-4d43-8bcf-1d5c56e5e114
  spec:
    approval: Manual
    deletionPolicy: Prune
    drift: Correct
    prune: Safe
    rollback: false
    serviceAccountName: deployer
    source:
      commit: 79a62f3c6138893efc4519f63ef7442962eeded5
      path: pending
      url: http://127.0.0.1:32480/shop.git
    suspend: false
    timeout: 5m
    wait: true
  status:
    appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    attemptedCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
    conditions:
    - lastTransitionTime: '2027-01-08T15:34:38Z'
      message: 'Plan cd972f5534dd7282edf9 waits because adopting ConfigMap shop/adopted would change data.key; spec.approval
        is Manual. Review status.plan, then run `kustodian approve -n shop pending` or set kustodian.dev/approve:
        cd972f5534dd7282edf9'
      observedGeneration: 2
      reason: AwaitingApproval
      status: 'False'
      type: Ready
    - lastTransitionTime: '2027-01-08T15:34:38Z'
      message: 'Plan cd972f5534dd7282edf9 waits because adopting ConfigMap shop/adopted would change data.key; spec.approval
        is Manual. Review status.plan, then run `kustodian approve -n shop pending` or set kustodian.dev/approve:
        cd972f5534dd7282edf9'
      observedGeneration: 2
      reason: AwaitingApproval
      status: 'True'
      type: Stalled
    healthyCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    history:
    - commit: 79a62f3c6138893efc4519f63ef7442962eeded5
      reason: AwaitingApproval
      time: '2027-01-08T15:34:38Z'
    - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
      reason: Succeeded
      time: '2027-01-08T15:34:38Z'
    objects: 4
    observedGeneration: 2
    plan:
      change:
      - fields:
        - data.key
        kind: ConfigMap
        name: adopted
        namespace: shop
        reason: it would be adopted
      - fields:
        - data.key
        kind: ConfigMap
        name: changed
        namespace: shop
        reason: it would be changed
      - fields:
        - data.version
        kind: ConfigMap
        name: recreated
        namespace: shop
        reason: it would be recreated
      create:
      - kind: ConfigMap
        name: created
        namespace: shop
      delete:
      - kind: ConfigMap
        name: deleted
        namespace: shop
      id: cd972f5534dd7282edf9
- apiVersion: kustodian.dev/v1alpha1
  kind: KustomizeBuild
  metadata:
    annotations:
      kustodian.dev/requested-at: c8e4f941
    creationTimestamp: '2027-01-08T15:34:38Z'
    finalizers:
    - kustodian.dev/finalizer
    generation: 1
    name: previous-owner
    namespace: shop
    uid: db802bca-5fac-4f39-ad6b-b54682c6042e
  spec:
    approval: Auto
    deletionPolicy: Prune
    drift: Correct
    prune: Safe
    rollback: false
    serviceAccountName: deployer
    source:
      commit: b77173048d11d136d6b494d2f0701a0065ff9d62
      path: previous-owner
      url: http://127.0.0.1:32480/shop.git
    suspend: false
    timeout: 5m
    wait: true
  status:
    appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    attemptedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    conditions:
    - lastTransitionTime: '2027-01-08T15:34:38Z'
      message: Applied b77173048d11d136d6b494d2f0701a0065ff9d62
      observedGeneration: 1
      reason: Succeeded
      status: 'True'
      type: Ready
    handledRequest: c8e4f941
    healthyCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    history:
    - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
      reason: Succeeded
      time: '2027-01-08T15:34:38Z'
    objects: 1
    observedGeneration: 1
- apiVersion: kustodian.dev/v1alpha1
  kind: KustomizeBuild
  metadata:
    annotations:
      kustodian.dev/approve: 8354397e254c949a04ce
    creationTimestamp: '2027-01-08T15:34:32Z'
    finalizers:
    - kustodian.dev/finalizer
    generation: 2
    name: rolled-back
    namespace: shop
    uid: 8ac2f68f-20d2-4eba-ac84-e1d134d582a0
  spec:
    approval: Manual
    decryption:
      secretRef:
        name: sops-keys
    deletionPolicy: Orphan
    dependsOn:
    - name: app
      namespace: shop
    drift: Report
    ignore:
    - paths:
      - /spec/replicas
      target:
        group: apps
        kind: Deployment
        name: web
        namespace: shop
        version: v1
    overlay:
      images:
      - name: app
        newTag: '2'
    prune: All
    rollback: true
    serviceAccountName: deployer
    source:
      commit: 79a62f3c6138893efc4519f63ef7442962eeded5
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
    suspend: false
    timeout: 10m
    wait: true
  status:
    appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    attemptedCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
    conditions:
    - lastTransitionTime: '2027-01-08T15:34:32Z'
      message: '79a62f3c6138893efc4519f63ef7442962eeded5 failed: Job shop/failed-upgrade: BackoffLimitExceeded:
        Job has reached the specified backoff limit

        Went back to b77173048d11d136d6b494d2f0701a0065ff9d62, and stays there until the spec changes'
      observedGeneration: 2
      reason: RolledBack
      status: 'False'
      type: Ready
    - lastTransitionTime: '2027-01-08T15:34:33Z'
      message: '79a62f3c6138893efc4519f63ef7442962eeded5 failed: Job shop/failed-upgrade: BackoffLimitExceeded:
        Job has reached the specified backoff limit

        Went back to b77173048d11d136d6b494d2f0701a0065ff9d62, and stays there until the spec changes'
      observedGeneration: 2
      reason: RolledBack
      status: 'True'
      type: Stalled
    healthyCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    history:
    - commit: 79a62f3c6138893efc4519f63ef7442962eeded5
      reason: RolledBack
      time: '2027-01-08T15:34:33Z'
    - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
      reason: Succeeded
      time: '2027-01-08T15:34:32Z'
    objects: 1
    observedGeneration: 2
- apiVersion: kustodian.dev/v1alpha1
  kind: KustomizeBuild
  metadata:
    annotations:
      kustodian.dev/approve: e9057286890a91c2f5ad
    creationTimestamp: '2027-01-08T15:34:22Z'
    finalizers:
    - kustodian.dev/finalizer
    generation: 2
    name: sharded-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
    namespace: shop
    uid: d4b16e95-ef92-40b9-a4f0-9bec47a9c64b
  spec:
    approval: Auto
    deletionPolicy: Prune
    drift: Correct
    prune: Safe
    rollback: false
    serviceAccountName: deployer
    source:
      commit: 79a62f3c6138893efc4519f63ef7442962eeded5
      path: sharded
      url: http://127.0.0.1:32480/shop.git
    suspend: false
    timeout: 5m
    wait: true
  status:
    appliedCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
    attemptedCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
    conditions:
    - lastTransitionTime: '2027-01-08T15:34:24Z'
      message: Applied 79a62f3c6138893efc4519f63ef7442962eeded5
      observedGeneration: 2
      reason: Succeeded
      status: 'True'
      type: Ready
    healthyCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
    history:
    - commit: 79a62f3c6138893efc4519f63ef7442962eeded5
      reason: Succeeded
      time: '2027-01-08T15:34:24Z'
    - commit: 74910a32bc157ac7d8507b254f21f02096a510fe
      reason: Succeeded
      time: '2027-01-08T15:34:24Z'
    objects: 2
    observedGeneration: 2
- apiVersion: kustodian.dev/v1alpha1
  kind: KustomizeBuild
  metadata:
    creationTimestamp: '2027-01-08T15:34:40Z'
    finalizers:
    - kustodian.dev/finalizer
    generation: 2
    name: suspended
    namespace: shop
    uid: 89a6fd20-043f-4aa1-916e-18d051f385b3
  spec:
    approval: Auto
    deletionPolicy: Prune
    drift: Correct
    prune: Safe
    rollback: false
    serviceAccountName: deployer
    source:
      commit: b77173048d11d136d6b494d2f0701a0065ff9d62
      path: suspended
      url: http://127.0.0.1:32480/shop.git
    suspend: true
    timeout: 5m
    wait: false
  status:
    appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    attemptedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    conditions:
    - lastTransitionTime: '2027-01-08T15:34:40Z'
      message: Applied b77173048d11d136d6b494d2f0701a0065ff9d62
      observedGeneration: 2
      reason: Succeeded
      status: 'True'
      type: Ready
    healthyCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    history:
    - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
      reason: Succeeded
      time: '2027-01-08T15:34:40Z'
    objects: 1
    observedGeneration: 2
- apiVersion: kustodian.dev/v1alpha1
  kind: KustomizeBuild
  metadata:
    creationTimestamp: '2027-01-08T15:34:38Z'
    finalizers:
    - kustodian.dev/finalizer
    generation: 2
    name: unhealthy
    namespace: shop
    uid: 20d4c690-7327-467b-8d01-a1cf6d07b724
  spec:
    approval: Auto
    deletionPolicy: Prune
    drift: Correct
    prune: Safe
    rollback: false
    serviceAccountName: deployer
    source:
      commit: 79a62f3c6138893efc4519f63ef7442962eeded5
      path: unhealthy
      url: http://127.0.0.1:32480/shop.git
    suspend: false
    timeout: 5m
    wait: true
  status:
    appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    attemptedCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
    conditions:
    - lastTransitionTime: '2027-01-08T15:34:39Z'
      message: 'Job shop/failed-check: BackoffLimitExceeded: Job has reached the specified backoff limit'
      observedGeneration: 2
      reason: Unhealthy
      status: 'False'
      type: Ready
    - lastTransitionTime: '2027-01-08T15:34:40Z'
      message: 'Job shop/failed-check: BackoffLimitExceeded: Job has reached the specified backoff limit'
      observedGeneration: 2
      reason: Unhealthy
      status: 'True'
      type: Stalled
    healthyCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
    history:
    - commit: 79a62f3c6138893efc4519f63ef7442962eeded5
      reason: Unhealthy
      time: '2027-01-08T15:34:40Z'
    - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
      reason: Succeeded
      time: '2027-01-08T15:34:38Z'
    objects: 2
    observedGeneration: 2
