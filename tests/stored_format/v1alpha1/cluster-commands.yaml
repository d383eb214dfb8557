- command: status -n shop
  files: {}
  exitCode: 0
  output:
    items:
    - namespace: shop
      name: app
      ready: true
      reason: Succeeded
      message: Applied 79a62f3c6138893efc4519f63ef7442962eeded5
      suspended: false
      url: http://127.0.0.1:32480/shop.git
      path: app
      commit: 79a62f3c6138893efc4519f63ef7442962eeded5
      status:
        observedGeneration: 2
        conditions:
        - type: Ready
          status: 'True'
          reason: Succeeded
          message: Applied 79a62f3c6138893efc4519f63ef7442962eeded5
          observedGeneration: 2
          lastTransitionTime: '2027-01-08T15:34:31Z'
        attemptedCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
        appliedCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
        healthyCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
        objects: 11
        retained:
        - kind: PersistentVolumeClaim
          namespace: shop
          name: retained
          reason: 'it may hold data; to have it deleted, annotate it with kustodian.dev/prune: enabled'
        skipped:
        - kind: Job
          namespace: shop
          name: smoke-test
          reason: it is a test hook
        plugins:
        - name: example.com/v1/TeamLabel
          version: b77173048d11d136d6b494d2f0701a0065ff9d62
          digest: sha256:b2570e5906c9355b7dfddf3e0475f423ae04e712d5575202af5d6c888c76262d
        history:
        - commit: 79a62f3c6138893efc4519f63ef7442962eeded5
          reason: Succeeded
          time: '2027-01-08T15:34:32Z'
        - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
          reason: Succeeded
          time: '2027-01-08T15:34:31Z'
    - namespace: shop
      name: drifted
      ready: true
      reason: Succeeded
      message: Applied b77173048d11d136d6b494d2f0701a0065ff9d62
      suspended: false
      url: http://127.0.0.1:32480/shop.git
      path: drifted
      commit: b77173048d11d136d6b494d2f0701a0065ff9d62
      status:
        observedGeneration: 1
        conditions:
        - type: Ready
          status: 'True'
          reason: Succeeded
          message: Applied b77173048d11d136d6b494d2f0701a0065ff9d62
          observedGeneration: 1
          lastTransitionTime: '2027-01-08T15:34:38Z'
        attemptedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
        appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
        healthyCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
        objects: 1
        drifted:
        - kind: ConfigMap
          namespace: shop
          name: drifted
          fields:
          - data.key
          manager: kubectl-patch
          reason: it was changed
        history:
        - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
          reason: Succeeded
          time: '2027-01-08T15:34:38Z'
    - namespace: shop
      name: new-owner
      ready: false
      reason: OwnershipConflict
      message: ConfigMap shop/shared belongs to the build shop/previous-owner. Take it out of one of the two; it
        passes over when its owner lets go
      suspended: false
      url: http://127.0.0.1:32480/shop.git
      path: new-owner
      commit: 79a62f3c6138893efc4519f63ef7442962eeded5
      status:
        observedGeneration: 2
        conditions:
        - type: Ready
          status: 'False'
          reason: OwnershipConflict
          message: ConfigMap shop/shared belongs to the build shop/previous-owner. Take it out of one of the two;
            it passes over when its owner lets go
          observedGeneration: 2
          lastTransitionTime: '2027-01-08T15:34:38Z'
        - type: Stalled
          status: 'True'
          reason: OwnershipConflict
          message: ConfigMap shop/shared belongs to the build shop/previous-owner. Take it out of one of the two;
            it passes over when its owner lets go
          observedGeneration: 2
          lastTransitionTime: '2027-01-08T15:34:38Z'
        attemptedCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
        appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
        healthyCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
        objects: 1
        history:
        - commit: 79a62f3c6138893efc4519f63ef7442962eeded5
          reason: OwnershipConflict
          time: '2027-01-08T15:34:38Z'
        - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
          reason: Succeeded
          time: '2027-01-08T15:34:38Z'
    - namespace: shop
      name: pending
      ready: false
      reason: AwaitingApproval
      message: 'Plan cd972f5534dd7282edf9 waits because adopting ConfigMap shop/adopted would change data.key; spec.approval
        is Manual. Review status.plan, then run `kustodian approve -n shop pending` or set kustodian.dev/approve:
        cd972f5534dd7282edf9'
      suspended: false
      url: http://127.0.0.1:32480/shop.git
      path: pending
      commit: 79a62f3c6138893efc4519f63ef7442962eeded5
      status:
        observedGeneration: 2
        conditions:
        - type: Ready
          status: 'False'
          reason: AwaitingApproval
          message: 'Plan cd972f5534dd7282edf9 waits because adopting ConfigMap shop/adopted would change data.key;
            spec.approval is Manual. Review status.plan, then run `kustodian approve -n shop pending` or set kustodian.dev/approve:
            cd972f5534dd7282edf9'
          observedGeneration: 2
          lastTransitionTime: '2027-01-08T15:34:38Z'
        - type: Stalled
          status: 'True'
          reason: AwaitingApproval
          message: 'Plan cd972f5534dd7282edf9 waits because adopting ConfigMap shop/adopted would change data.key;
            spec.approval is Manual. Review status.plan, then run `kustodian approve -n shop pending` or set kustodian.dev/approve:
            cd972f5534dd7282edf9'
          observedGeneration: 2
          lastTransitionTime: '2027-01-08T15:34:38Z'
        attemptedCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
        appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
        healthyCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
        objects: 4
        plan:
          id: cd972f5534dd7282edf9
          create:
          - kind: ConfigMap
            namespace: shop
            name: created
          change:
          - kind: ConfigMap
            namespace: shop
            name: adopted
            fields:
            - data.key
            reason: it would be adopted
          - kind: ConfigMap
            namespace: shop
            name: changed
            fields:
            - data.key
            reason: it would be changed
          - kind: ConfigMap
            namespace: shop
            name: recreated
            fields:
            - data.version
            reason: it would be recreated
          delete:
          - kind: ConfigMap
            namespace: shop
            name: deleted
        history:
        - commit: 79a62f3c6138893efc4519f63ef7442962eeded5
          reason: AwaitingApproval
          time: '2027-01-08T15:34:38Z'
        - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
          reason: Succeeded
          time: '2027-01-08T15:34:38Z'
    - namespace: shop
      name: previous-owner
      ready: true
      reason: Succeeded
      message: Applied b77173048d11d136d6b494d2f0701a0065ff9d62
      suspended: false
      url: http://127.0.0.1:32480/shop.git
      path: previous-owner
      commit: b77173048d11d136d6b494d2f0701a0065ff9d62
      status:
        observedGeneration: 1
        conditions:
        - type: Ready
          status: 'True'
          reason: Succeeded
          message: Applied b77173048d11d136d6b494d2f0701a0065ff9d62
          observedGeneration: 1
          lastTransitionTime: '2027-01-08T15:34:38Z'
        attemptedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
        appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
        healthyCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
        handledRequest: c8e4f941
        objects: 1
        history:
        - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
          reason: Succeeded
          time: '2027-01-08T15:34:38Z'
    - namespace: shop
      name: rolled-back
      ready: false
      reason: RolledBack
      message: '79a62f3c6138893efc4519f63ef7442962eeded5 failed: Job shop/failed-upgrade: BackoffLimitExceeded:
        Job has reached the specified backoff limit

        Went back to b77173048d11d136d6b494d2f0701a0065ff9d62, and stays there until the spec changes'
      suspended: false
      url: http://127.0.0.1:32480/shop.git
      path: rolled-back
      commit: 79a62f3c6138893efc4519f63ef7442962eeded5
      status:
        observedGeneration: 2
        conditions:
        - type: Ready
          status: 'False'
          reason: RolledBack
          message: '79a62f3c6138893efc4519f63ef7442962eeded5 failed: Job shop/failed-upgrade: BackoffLimitExceeded:
            Job has reached the specified backoff limit

            Went back to b77173048d11d136d6b494d2f0701a0065ff9d62, and stays there until the spec changes'
          observedGeneration: 2
          lastTransitionTime: '2027-01-08T15:34:32Z'
        - type: Stalled
          status: 'True'
          reason: RolledBack
          message: '79a62f3c6138893efc4519f63ef7442962eeded5 failed: Job shop/failed-upgrade: BackoffLimitExceeded:
            Job has reached the specified backoff limit

            Went back to b77173048d11d136d6b494d2f0701a0065ff9d62, and stays there until the spec changes'
          observedGeneration: 2
          lastTransitionTime: '2027-01-08T15:34:33Z'
        attemptedCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
        appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
        healthyCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
        objects: 1
        history:
        - commit: 79a62f3c6138893efc4519f63ef7442962eeded5
          reason: RolledBack
          time: '2027-01-08T15:34:33Z'
        - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
          reason: Succeeded
          time: '2027-01-08T15:34:32Z'
    - namespace: shop
      name: sharded-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
      ready: true
      reason: Succeeded
      message: Applied 79a62f3c6138893efc4519f63ef7442962eeded5
      suspended: false
      url: http://127.0.0.1:32480/shop.git
      path: sharded
      commit: 79a62f3c6138893efc4519f63ef7442962eeded5
      status:
        observedGeneration: 2
        conditions:
        - type: Ready
          status: 'True'
          reason: Succeeded
          message: Applied 79a62f3c6138893efc4519f63ef7442962eeded5
          observedGeneration: 2
          lastTransitionTime: '2027-01-08T15:34:24Z'
        attemptedCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
        appliedCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
        healthyCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
        objects: 2
        history:
        - commit: 79a62f3c6138893efc4519f63ef7442962eeded5
          reason: Succeeded
          time: '2027-01-08T15:34:24Z'
        - commit: 74910a32bc157ac7d8507b254f21f02096a510fe
          reason: Succeeded
          time: '2027-01-08T15:34:24Z'
    - namespace: shop
      name: suspended
      ready: false
      reason: Suspended
      message: nothing is applied, repaired or pruned until it is resumed
      suspended: true
      url: http://127.0.0.1:32480/shop.git
      path: suspended
      commit: b77173048d11d136d6b494d2f0701a0065ff9d62
      status:
        observedGeneration: 2
        conditions:
        - type: Ready
          status: 'True'
          reason: Succeeded
          message: Applied b77173048d11d136d6b494d2f0701a0065ff9d62
          observedGeneration: 2
          lastTransitionTime: '2027-01-08T15:34:40Z'
        attemptedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
        appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
        healthyCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
        objects: 1
        history:
        - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
          reason: Succeeded
          time: '2027-01-08T15:34:40Z'
    - namespace: shop
      name: unhealthy
      ready: false
      reason: Unhealthy
      message: 'Job shop/failed-check: BackoffLimitExceeded: Job has reached the specified backoff limit'
      suspended: false
      url: http://127.0.0.1:32480/shop.git
      path: unhealthy
      commit: 79a62f3c6138893efc4519f63ef7442962eeded5
      status:
        observedGeneration: 2
        conditions:
        - type: Ready
          status: 'False'
          reason: Unhealthy
          message: 'Job shop/failed-check: BackoffLimitExceeded: Job has reached the specified backoff limit'
          observedGeneration: 2
          lastTransitionTime: '2027-01-08T15:34:39Z'
        - type: Stalled
          status: 'True'
          reason: Unhealthy
          message: 'Job shop/failed-check: BackoffLimitExceeded: Job has reached the specified backoff limit'
          observedGeneration: 2
          lastTransitionTime: '2027-01-08T15:34:40Z'
        attemptedCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
        appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
        healthyCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
        objects: 2
        history:
        - commit: 79a62f3c6138893efc4519f63ef7442962eeded5
          reason: Unhealthy
          time: '2027-01-08T15:34:40Z'
        - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
          reason: Succeeded
          time: '2027-01-08T15:34:38Z'
- command: status -n shop app
  files: {}
  exitCode: 0
  output:
    namespace: shop
    name: app
    ready: true
    reason: Succeeded
    message: Applied 79a62f3c6138893efc4519f63ef7442962eeded5
    suspended: false
    url: http://127.0.0.1:32480/shop.git
    path: app
    commit: 79a62f3c6138893efc4519f63ef7442962eeded5
    status:
      observedGeneration: 2
      conditions:
      - type: Ready
        status: 'True'
        reason: Succeeded
        message: Applied 79a62f3c6138893efc4519f63ef7442962eeded5
        observedGeneration: 2
        lastTransitionTime: '2027-01-08T15:34:31Z'
      attemptedCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
      appliedCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
      healthyCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
      objects: 11
      retained:
      - kind: PersistentVolumeClaim
        namespace: shop
        name: retained
        reason: 'it may hold data; to have it deleted, annotate it with kustodian.dev/prune: enabled'
      skipped:
      - kind: Job
        namespace: shop
        name: smoke-test
        reason: it is a test hook
      plugins:
      - name: example.com/v1/TeamLabel
        version: b77173048d11d136d6b494d2f0701a0065ff9d62
        digest: sha256:b2570e5906c9355b7dfddf3e0475f423ae04e712d5575202af5d6c888c76262d
      history:
      - commit: 79a62f3c6138893efc4519f63ef7442962eeded5
        reason: Succeeded
        time: '2027-01-08T15:34:32Z'
      - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
        reason: Succeeded
        time: '2027-01-08T15:34:31Z'
    objects:
    - group: rbac.authorization.k8s.io
      kind: ClusterRole
      namespace: ''
      name: shop-reader
      state: Healthy
      message: ''
      drifted: false
    - group: ''
      kind: ConfigMap
      namespace: shop
      name: applied-once
      state: Healthy
      message: ''
      drifted: false
    - group: ''
      kind: ConfigMap
      namespace: shop
      name: protected
      state: Healthy
      message: ''
      drifted: false
    - group: ''
      kind: ConfigMap
      namespace: shop
      name: remote-base
      state: Healthy
      message: ''
      drifted: false
    - group: ''
      kind: ConfigMap
      namespace: shop
      name: settings-g5mh25c546
      state: Healthy
      message: ''
      drifted: false
    - group: ''
      kind: PersistentVolumeClaim
      namespace: shop
      name: data
      state: Healthy
      message: ''
      drifted: false
    - group: ''
      kind: PersistentVolumeClaim
      namespace: shop
      name: retained
      state: Retained
      message: 'it may hold data; to have it deleted, annotate it with kustodian.dev/prune: enabled'
      drifted: false
    - group: ''
      kind: Secret
      namespace: shop
      name: database
      state: Healthy
      message: ''
      drifted: false
    - group: ''
      kind: Service
      namespace: shop
      name: web
      state: Healthy
      message: ''
      drifted: false
    - group: apps
      kind: Deployment
      namespace: shop
      name: web
      state: Healthy
      message: ''
      drifted: false
    - group: batch
      kind: Job
      namespace: shop
      name: migrate
      state: Missing
      message: a Job may be removed once it ends
      drifted: false
    - group: batch
      kind: Job
      namespace: shop
      name: seed
      state: Healthy
      message: ''
      drifted: false
- command: status -n shop drifted
  files: {}
  exitCode: 0
  output:
    namespace: shop
    name: drifted
    ready: true
    reason: Succeeded
    message: Applied b77173048d11d136d6b494d2f0701a0065ff9d62
    suspended: false
    url: http://127.0.0.1:32480/shop.git
    path: drifted
    commit: b77173048d11d136d6b494d2f0701a0065ff9d62
    status:
      observedGeneration: 1
      conditions:
      - type: Ready
        status: 'True'
        reason: Succeeded
        message: Applied b77173048d11d136d6b494d2f0701a0065ff9d62
        observedGeneration: 1
        lastTransitionTime: '2027-01-08T15:34:38Z'
      attemptedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
      appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
      healthyCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
      objects: 1
      drifted:
      - kind: ConfigMap
        namespace: shop
        name: drifted
        fields:
        - data.key
        manager: kubectl-patch
        reason: it was changed
      history:
      - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
        reason: Succeeded
        time: '2027-01-08T15:34:38Z'
    objects:
    - group: ''
      kind: ConfigMap
      namespace: shop
      name: drifted
      state: Healthy
      message: ''
      drifted: true
- command: status -n shop new-owner
  files: {}
  exitCode: 0
  output:
    namespace: shop
    name: new-owner
    ready: false
    reason: OwnershipConflict
    message: ConfigMap shop/shared belongs to the build shop/previous-owner. Take it out of one of the two; it passes
      over when its owner lets go
    suspended: false
    url: http://127.0.0.1:32480/shop.git
    path: new-owner
    commit: 79a62f3c6138893efc4519f63ef7442962eeded5
    status:
      observedGeneration: 2
      conditions:
      - type: Ready
        status: 'False'
        reason: OwnershipConflict
        message: ConfigMap shop/shared belongs to the build shop/previous-owner. Take it out of one of the two;
          it passes over when its owner lets go
        observedGeneration: 2
        lastTransitionTime: '2027-01-08T15:34:38Z'
      - type: Stalled
        status: 'True'
        reason: OwnershipConflict
        message: ConfigMap shop/shared belongs to the build shop/previous-owner. Take it out of one of the two;
          it passes over when its owner lets go
        observedGeneration: 2
        lastTransitionTime: '2027-01-08T15:34:38Z'
      attemptedCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
      appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
      healthyCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
      objects: 1
      history:
      - commit: 79a62f3c6138893efc4519f63ef7442962eeded5
        reason: OwnershipConflict
        time: '2027-01-08T15:34:38Z'
      - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
        reason: Succeeded
        time: '2027-01-08T15:34:38Z'
    objects:
    - group: ''
      kind: ConfigMap
      namespace: shop
      name: released
      state: Healthy
      message: ''
      drifted: false
    - group: ''
      kind: ConfigMap
      namespace: shop
      name: shared
      state: Awaited
      message: ''
      drifted: false
- command: status -n shop unhealthy
  files: {}
  exitCode: 0
  output:
    namespace: shop
    name: unhealthy
    ready: false
    reason: Unhealthy
    message: 'Job shop/failed-check: BackoffLimitExceeded: Job has reached the specified backoff limit'
    suspended: false
    url: http://127.0.0.1:32480/shop.git
    path: unhealthy
    commit: 79a62f3c6138893efc4519f63ef7442962eeded5
    status:
      observedGeneration: 2
      conditions:
      - type: Ready
        status: 'False'
        reason: Unhealthy
        message: 'Job shop/failed-check: BackoffLimitExceeded: Job has reached the specified backoff limit'
        observedGeneration: 2
        lastTransitionTime: '2027-01-08T15:34:39Z'
      - type: Stalled
        status: 'True'
        reason: Unhealthy
        message: 'Job shop/failed-check: BackoffLimitExceeded: Job has reached the specified backoff limit'
        observedGeneration: 2
        lastTransitionTime: '2027-01-08T15:34:40Z'
      attemptedCommit: 79a62f3c6138893efc4519f63ef7442962eeded5
      appliedCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
      healthyCommit: b77173048d11d136d6b494d2f0701a0065ff9d62
      objects: 2
      history:
      - commit: 79a62f3c6138893efc4519f63ef7442962eeded5
        reason: Unhealthy
        time: '2027-01-08T15:34:40Z'
      - commit: b77173048d11d136d6b494d2f0701a0065ff9d62
        reason: Succeeded
        time: '2027-01-08T15:34:38Z'
    objects:
    - group: ''
      kind: ConfigMap
      namespace: shop
      name: leaving
      state: Leaving
      message: ''
      drifted: false
    - group: ''
      kind: ConfigMap
      namespace: shop
      name: next-wave
      state: Missing
      message: ''
      drifted: false
    - group: batch
      kind: Job
      namespace: shop
      name: failed-check
      state: Failed
      message: 'BackoffLimitExceeded: Job has reached the specified backoff limit'
      drifted: false
- command: diff -f build.yaml
  files:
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
        name: adopted
        action: adopt
        message: last written by devcluster
        fields:
        - path: data.key
          before: live
          after: value
      - group: ''
        kind: ConfigMap
        namespace: shop
        name: recreated
        action: recreate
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
      remarks:
      - 'it would wait for approval: adopting ConfigMap shop/adopted would change data.key'
      - 'it would wait for approval: spec.approval is Manual'
- command: approve -n shop pending --yes
  files: {}
  exitCode: 0
  output:
    namespace: shop
    name: pending
    approved:
      id: cd972f5534dd7282edf9
      create:
      - kind: ConfigMap
        namespace: shop
        name: created
      change:
      - kind: ConfigMap
        namespace: shop
        name: adopted
        fields:
        - data.key
        reason: it would be adopted
      - kind: ConfigMap
        namespace: shop
        name: changed
        fields:
        - data.key
        reason: it would be changed
      - kind: ConfigMap
        namespace: shop
        name: recreated
        fields:
        - data.version
        reason: it would be recreated
      delete:
      - kind: ConfigMap
        namespace: shop
        name: deleted
- command: suspend -n shop app
  files: {}
  exitCode: 0
  output:
    items:
    - namespace: shop
      name: app
      suspended: true
- command: resume -n shop app
  files: {}
  exitCode: 0
  output:
    items:
    - namespace: shop
      name: app
      suspended: false
