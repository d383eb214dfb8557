- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: shop-reader
    uid: 2a007a10-6d7e-4cb0-b00f-17995900488e
    creationTimestamp: '2027-01-08T15:34:30Z'
    labels: {team: payments}
    annotations: {kustodian.dev/owner: shop/app}
    managedFields:
    - manager: kustodian/shop/app
      operation: Apply
      apiVersion: rbac.authorization.k8s.io/v1
      time: '2027-01-08T15:34:30Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
          f:labels:
            f:team: {}
  rules: null
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: adopted
    namespace: shop
    uid: c0e015d5-39a5-4d28-a1af-758cebbfb6d9
    creationTimestamp: '2027-01-08T15:34:29Z'
    managedFields:
    - manager: devcluster
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:29Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:key: {}
  data: {key: live}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: applied-once
    namespace: shop
    uid: 0ca5ebb2-d51a-4465-8952-5184c97cf377
    creationTimestamp: '2027-01-08T15:34:30Z'
    labels: {team: payments}
    annotations: {kustodian.dev/apply: once, kustodian.dev/owner: shop/app}
    managedFields:
    - manager: kustodian/shop/app
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:30Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:key: {}
        f:metadata:
          f:annotations:
            f:kustodian.dev/apply: {}
            f:kustodian.dev/owner: {}
          f:labels:
            f:team: {}
  data: {key: value}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: changed
    namespace: shop
    uid: cad0bcd8-7dbb-4814-8fa7-52baa8906e6c
    creationTimestamp: '2027-01-08T15:34:38Z'
    annotations: {kustodian.dev/owner: shop/pending}
    managedFields:
    - manager: kustodian/shop/pending
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:38Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:key: {}
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
  data: {key: value}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: deleted
    namespace: shop
    uid: 75d967ff-a0e2-4943-b3f3-f89488754615
    creationTimestamp: '2027-01-08T15:34:38Z'
    annotations: {kustodian.dev/owner: shop/pending}
    managedFields:
    - manager: kustodian/shop/pending
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:38Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:key: {}
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
  data: {key: value}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: drifted
    namespace: shop
    uid: f507c118-6f1c-460c-a4b3-40f693b51505
    creationTimestamp: '2027-01-08T15:34:38Z'
    annotations: {kustodian.dev/owner: shop/drifted}
    managedFields:
    - manager: kustodian/shop/drifted
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:38Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
    - manager: kubectl-patch
      operation: Update
      apiVersion: v1
      time: '2027-01-08T15:34:38Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:key: {}
  data: {key: edited}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: leaving
    namespace: shop
    uid: b6cf0d1a-0a9f-4144-9d1f-11bc4a8ff762
    creationTimestamp: '2027-01-08T15:34:38Z'
    annotations: {kustodian.dev/owner: shop/unhealthy}
    managedFields:
    - manager: kustodian/shop/unhealthy
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:38Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:key: {}
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
  data: {key: value}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: not-pruned
    namespace: shop
    uid: 0554970c-a7b5-4a9d-b047-2837b0035c57
    creationTimestamp: '2027-01-08T15:34:38Z'
    annotations: {kustodian.dev/owner: shop/pending, kustodian.dev/prune: disabled}
    managedFields:
    - manager: kustodian/shop/pending
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:38Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:key: {}
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
            f:kustodian.dev/prune: {}
  data: {key: value}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: protected
    namespace: shop
    uid: 5ffa1935-bedb-4c97-a86c-e9ec53b3f4c3
    creationTimestamp: '2027-01-08T15:34:30Z'
    labels: {team: payments}
    annotations: {kustodian.dev/owner: shop/app, kustodian.dev/prune: disabled}
    managedFields:
    - manager: kustodian/shop/app
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:30Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:region: {}
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
            f:kustodian.dev/prune: {}
          f:labels:
            f:team: {}
  data: {region: eu}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: recreated
    namespace: shop
    uid: 3e2ea531-dbd7-42a0-8bc0-4575f1552a6d
    creationTimestamp: '2027-01-08T15:34:38Z'
    annotations: {kustodian.dev/owner: shop/pending, kustodian.dev/recreate: enabled}
    managedFields:
    - manager: kustodian/shop/pending
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:38Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:version: {}
        f:immutable: {}
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
            f:kustodian.dev/recreate: {}
  immutable: true
  data: {version: '1'}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: released
    namespace: shop
    uid: a51e7ea5-5fec-42cd-aa29-d937fb2a5038
    creationTimestamp: '2027-01-08T15:34:38Z'
    annotations: {kustodian.dev/owner: shop/new-owner}
    managedFields:
    - manager: kustodian/shop/new-owner
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:38Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:key: {}
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
  data: {key: value}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: remote-base
    namespace: shop
    uid: d6ae2413-aeae-4ae2-abe2-66723afb6a93
    creationTimestamp: '2027-01-08T15:34:30Z'
    labels: {team: payments}
    annotations: {kustodian.dev/owner: shop/app}
    managedFields:
    - manager: kustodian/shop/app
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:30Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:key: {}
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
          f:labels:
            f:team: {}
  data: {key: value}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: rolled-back
    namespace: shop
    uid: 1ac6d1b9-9c34-47b9-87ea-6d4be5b82042
    creationTimestamp: '2027-01-08T15:34:32Z'
    annotations: {kustodian.dev/owner: shop/rolled-back}
    managedFields:
    - manager: kustodian/shop/rolled-back
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:33Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:key: {}
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
  data: {key: value}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: settings-g5mh25c546
    namespace: shop
    uid: bb0fd8b2-9624-4fe3-b02c-6e4d47d966d4
    creationTimestamp: '2027-01-08T15:34:30Z'
    labels: {team: payments}
    annotations: {kustodian.dev/owner: shop/app}
    managedFields:
    - manager: kustodian/shop/app
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:30Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:color: {}
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
          f:labels:
            f:team: {}
  data: {color: green}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: shard-000
    namespace: shop
    uid: 0f7c35b8-2e1c-4398-9221-28d1b4b660a7
    creationTimestamp: '2027-01-08T15:34:22Z'
    annotations: {kustodian.dev/owner: shop/sharded-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx}
    managedFields:
    - manager: kustodian/shop/sharded-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-660b2f7f660454ec
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:22Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:key: {}
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
  data: {key: value}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: shard-250
    namespace: shop
    uid: c2c0f21b-8007-427a-9010-d53dc0dc2f1a
    creationTimestamp: '2027-01-08T15:34:24Z'
    annotations: {kustodian.dev/owner: shop/sharded-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx}
    managedFields:
    - manager: kustodian/shop/sharded-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-660b2f7f660454ec
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:24Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:key: {}
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
  data: {key: value}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: shared
    namespace: shop
    uid: a8b87eec-ab09-474f-a60b-63f4aa1e244a
    creationTimestamp: '2027-01-08T15:34:38Z'
    annotations: {kustodian.dev/owner: shop/previous-owner}
    managedFields:
    - manager: kustodian/shop/previous-owner
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:38Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:key: {}
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
  data: {key: value}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: suspended
    namespace: shop
    uid: 5726cda8-c57d-4c6d-bfcd-1317c59287c8
    creationTimestamp: '2027-01-08T15:34:40Z'
    annotations: {kustodian.dev/owner: shop/suspended}
    managedFields:
    - manager: kustodian/shop/suspended
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:40Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:key: {}
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
  data: {key: value}
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: web
    namespace: shop
    uid: a49e3ea6-e346-480f-bb9d-f9369ecf60ac
    generation: 1
    creationTimestamp: '2027-01-08T15:34:30Z'
    labels: {team: payments}
    annotations: {deployment.kubernetes.io/revision: '1', kustodian.dev/owner: shop/app}
    managedFields:
    - manager: kustodian/shop/app
      operation: Apply
      apiVersion: apps/v1
      time: '2027-01-08T15:34:30Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
          f:labels:
            f:team: {}
        f:spec:
          f:replicas: {}
          f:selector: {}
          f:template:
            f:metadata:
              f:labels:
                f:app: {}
            f:spec:
              f:containers:
                k:{"name":"main"}:
                  .: {}
                  f:image: {}
                  f:name: {}
    - manager: kube-controller-manager
      operation: Update
      apiVersion: apps/v1
      time: '2027-01-08T15:34:30Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:deployment.kubernetes.io/revision: {}
        f:status:
          f:conditions:
            .: {}
            k:{"type":"Available"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Progressing"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
      subresource: status
  spec:
    replicas: 0
    selector:
      matchLabels: {app: web}
    template:
      metadata:
        labels: {app: web}
      spec:
        containers:
        - name: main
          image: app:2
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
          imagePullPolicy: IfNotPresent
        restartPolicy: Always
        terminationGracePeriodSeconds: 30
        dnsPolicy: ClusterFirst
        securityContext: {}
        schedulerName: default-scheduler
    strategy:
      type: RollingUpdate
      rollingUpdate: {maxUnavailable: 25%, maxSurge: 25%}
    revisionHistoryLimit: 10
    progressDeadlineSeconds: 600
  status:
    observedGeneration: 1
    conditions:
    - {type: Available, status: 'True', lastUpdateTime: '2027-01-08T15:34:30Z', lastTransitionTime: '2027-01-08T15:34:30Z',
      reason: MinimumReplicasAvailable, message: Deployment has minimum availability.}
    - {type: Progressing, status: 'True', lastUpdateTime: '2027-01-08T15:34:30Z', lastTransitionTime: '2027-01-08T15:34:30Z',
      reason: NewReplicaSetAvailable, message: ReplicaSet "web-8494bd9dc8" has successfully progressed.}
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: failed-check
    namespace: shop
    uid: 1e87956d-07d7-4e84-812f-bac2d84c58e7
    generation: 1
    creationTimestamp: '2027-01-08T15:34:39Z'
    labels: {batch.kubernetes.io/controller-uid: 1e87956d-07d7-4e84-812f-bac2d84c58e7, batch.kubernetes.io/job-name: failed-check,
      controller-uid: 1e87956d-07d7-4e84-812f-bac2d84c58e7, job-name: failed-check}
    annotations: {kustodian.dev/owner: shop/unhealthy}
    managedFields:
    - manager: kustodian/shop/unhealthy
      operation: Apply
      apiVersion: batch/v1
      time: '2027-01-08T15:34:39Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
        f:spec:
          f:backoffLimit: {}
          f:template:
            f:spec:
              f:containers:
                k:{"name":"main"}:
                  .: {}
                  f:image: {}
                  f:name: {}
              f:restartPolicy: {}
    - manager: kube-controller-manager
      operation: Update
      apiVersion: batch/v1
      time: '2027-01-08T15:34:40Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:conditions: {}
          f:failed: {}
          f:ready: {}
          f:startTime: {}
          f:terminating: {}
          f:uncountedTerminatedPods: {}
      subresource: status
  spec:
    parallelism: 1
    completions: 1
    backoffLimit: 0
    selector:
      matchLabels: {batch.kubernetes.io/controller-uid: 1e87956d-07d7-4e84-812f-bac2d84c58e7}
    manualSelector: false
    template:
      metadata:
        labels: {batch.kubernetes.io/controller-uid: 1e87956d-07d7-4e84-812f-bac2d84c58e7, batch.kubernetes.io/job-name: failed-check,
          controller-uid: 1e87956d-07d7-4e84-812f-bac2d84c58e7, job-name: failed-check}
      spec:
        containers:
        - name: main
          image: check:broken
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
          imagePullPolicy: IfNotPresent
        restartPolicy: Never
        terminationGracePeriodSeconds: 30
        dnsPolicy: ClusterFirst
        securityContext: {}
        schedulerName: default-scheduler
    completionMode: NonIndexed
    suspend: false
    podReplacementPolicy: TerminatingOrFailed
  status:
    conditions:
    - {type: FailureTarget, status: 'True', lastProbeTime: '2027-01-08T15:34:40Z', lastTransitionTime: '2027-01-08T15:34:40Z',
      reason: BackoffLimitExceeded, message: Job has reached the specified backoff limit}
    - {type: Failed, status: 'True', lastProbeTime: '2027-01-08T15:34:40Z', lastTransitionTime: '2027-01-08T15:34:40Z',
      reason: BackoffLimitExceeded, message: Job has reached the specified backoff limit}
    startTime: '2027-01-08T15:34:39Z'
    failed: 1
    terminating: 0
    uncountedTerminatedPods: {}
    ready: 0
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: seed
    namespace: shop
    uid: 3aa4819d-a155-440e-9d98-46628ffd1a07
    generation: 1
    creationTimestamp: '2027-01-08T15:34:30Z'
    labels: {team: payments}
    annotations: {kustodian.dev/owner: shop/app}
    managedFields:
    - manager: kustodian/shop/app
      operation: Apply
      apiVersion: batch/v1
      time: '2027-01-08T15:34:30Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
          f:labels:
            f:team: {}
        f:spec:
          f:backoffLimit: {}
          f:template:
            f:spec:
              f:containers:
                k:{"name":"main"}:
                  .: {}
                  f:image: {}
                  f:name: {}
              f:restartPolicy: {}
    - manager: kube-controller-manager
      operation: Update
      apiVersion: batch/v1
      time: '2027-01-08T15:34:31Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:completionTime: {}
          f:conditions: {}
          f:ready: {}
          f:startTime: {}
          f:succeeded: {}
          f:terminating: {}
          f:uncountedTerminatedPods: {}
      subresource: status
  spec:
    parallelism: 1
    completions: 1
    backoffLimit: 0
    selector:
      matchLabels: {batch.kubernetes.io/controller-uid: 3aa4819d-a155-440e-9d98-46628ffd1a07}
    manualSelector: false
    template:
      metadata:
        labels: {batch.kubernetes.io/controller-uid: 3aa4819d-a155-440e-9d98-46628ffd1a07, batch.kubernetes.io/job-name: seed,
          controller-uid: 3aa4819d-a155-440e-9d98-46628ffd1a07, job-name: seed}
      spec:
        containers:
        - name: main
          image: seed:1
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
          imagePullPolicy: IfNotPresent
        restartPolicy: Never
        terminationGracePeriodSeconds: 30
        dnsPolicy: ClusterFirst
        securityContext: {}
        schedulerName: default-scheduler
    completionMode: NonIndexed
    suspend: false
    podReplacementPolicy: TerminatingOrFailed
  status:
    conditions:
    - {type: SuccessCriteriaMet, status: 'True', lastProbeTime: '2027-01-08T15:34:31Z', lastTransitionTime: '2027-01-08T15:34:31Z',
      reason: CompletionsReached, message: Reached expected number of succeeded pods}
    - {type: Complete, status: 'True', lastProbeTime: '2027-01-08T15:34:31Z', lastTransitionTime: '2027-01-08T15:34:31Z',
      reason: CompletionsReached, message: Reached expected number of succeeded pods}
    startTime: '2027-01-08T15:34:30Z'
    completionTime: '2027-01-08T15:34:31Z'
    succeeded: 1
    terminating: 0
    uncountedTerminatedPods: {}
    ready: 0
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: local
    uid: 6e5113ea-731c-4e3c-b065-d3120cb21b1c
    creationTimestamp: '2027-01-08T15:34:29Z'
    annotations: {pv.kubernetes.io/bound-by-controller: 'yes'}
    finalizers: [kubernetes.io/pv-protection]
    managedFields:
    - manager: devcluster
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:29Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:accessModes: {}
          f:capacity:
            f:storage: {}
          f:hostPath:
            f:path: {}
          f:storageClassName: {}
    - manager: kube-controller-manager
      operation: Update
      apiVersion: v1
      time: '2027-01-08T15:34:30Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:pv.kubernetes.io/bound-by-controller: {}
        f:spec:
          f:claimRef:
            .: {}
            f:apiVersion: {}
            f:kind: {}
            f:name: {}
            f:namespace: {}
            f:resourceVersion: {}
            f:uid: {}
    - manager: kube-controller-manager
      operation: Update
      apiVersion: v1
      time: '2027-01-08T15:34:30Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:phase: {}
      subresource: status
  spec:
    capacity: {storage: 1Gi}
    hostPath: {path: /data, type: ''}
    accessModes: [ReadWriteOnce]
    claimRef: {kind: PersistentVolumeClaim, namespace: shop, name: retained, uid: 08c4670d-a361-49fe-9aac-aaa7fdba6b09,
      apiVersion: v1, resourceVersion: '784'}
    persistentVolumeReclaimPolicy: Retain
    storageClassName: local
    volumeMode: Filesystem
  status: {phase: Bound, lastPhaseTransitionTime: '2027-01-08T15:34:30Z'}
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: local-2
    uid: 31f94dae-6649-4908-80f3-fc6d63696b77
    creationTimestamp: '2027-01-08T15:34:29Z'
    annotations: {pv.kubernetes.io/bound-by-controller: 'yes'}
    finalizers: [kubernetes.io/pv-protection]
    managedFields:
    - manager: devcluster
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:29Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:accessModes: {}
          f:capacity:
            f:storage: {}
          f:hostPath:
            f:path: {}
          f:storageClassName: {}
    - manager: kube-controller-manager
      operation: Update
      apiVersion: v1
      time: '2027-01-08T15:34:30Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:pv.kubernetes.io/bound-by-controller: {}
        f:spec:
          f:claimRef:
            .: {}
            f:apiVersion: {}
            f:kind: {}
            f:name: {}
            f:namespace: {}
            f:resourceVersion: {}
            f:uid: {}
    - manager: kube-controller-manager
      operation: Update
      apiVersion: v1
      time: '2027-01-08T15:34:30Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:phase: {}
      subresource: status
  spec:
    capacity: {storage: 1Gi}
    hostPath: {path: /data, type: ''}
    accessModes: [ReadWriteOnce]
    claimRef: {kind: PersistentVolumeClaim, namespace: shop, name: data, uid: d2c6fb84-bdce-46de-827c-8b8f07b9f00e,
      apiVersion: v1, resourceVersion: '785'}
    persistentVolumeReclaimPolicy: Retain
    storageClassName: local
    volumeMode: Filesystem
  status: {phase: Bound, lastPhaseTransitionTime: '2027-01-08T15:34:30Z'}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: data
    namespace: shop
    uid: d2c6fb84-bdce-46de-827c-8b8f07b9f00e
    creationTimestamp: '2027-01-08T15:34:30Z'
    labels: {team: payments}
    annotations: {kustodian.dev/owner: shop/app, pv.kubernetes.io/bind-completed: 'yes', pv.kubernetes.io/bound-by-controller: 'yes'}
    finalizers: [kubernetes.io/pvc-protection]
    managedFields:
    - manager: kustodian/shop/app
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:30Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
          f:labels:
            f:team: {}
        f:spec:
          f:accessModes: {}
          f:resources:
            f:requests:
              f:storage: {}
          f:storageClassName: {}
    - manager: kube-controller-manager
      operation: Update
      apiVersion: v1
      time: '2027-01-08T15:34:30Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:pv.kubernetes.io/bind-completed: {}
            f:pv.kubernetes.io/bound-by-controller: {}
        f:spec:
          f:volumeName: {}
    - manager: kube-controller-manager
      operation: Update
      apiVersion: v1
      time: '2027-01-08T15:34:30Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:accessModes: {}
          f:capacity:
            .: {}
            f:storage: {}
          f:phase: {}
      subresource: status
  spec:
    accessModes: [ReadWriteOnce]
    resources:
      requests: {storage: 1Gi}
    volumeName: local-2
    storageClassName: local
    volumeMode: Filesystem
  status:
    phase: Bound
    accessModes: [ReadWriteOnce]
    capacity: {storage: 1Gi}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: retained
    namespace: shop
    uid: 08c4670d-a361-49fe-9aac-aaa7fdba6b09
    creationTimestamp: '2027-01-08T15:34:30Z'
    labels: {team: payments}
    annotations: {kustodian.dev/owner: shop/app, pv.kubernetes.io/bind-completed: 'yes', pv.kubernetes.io/bound-by-controller: 'yes'}
    finalizers: [kubernetes.io/pvc-protection]
    managedFields:
    - manager: kustodian/shop/app
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:30Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
          f:labels:
            f:team: {}
        f:spec:
          f:accessModes: {}
          f:resources:
            f:requests:
              f:storage: {}
          f:storageClassName: {}
    - manager: kube-controller-manager
      operation: Update
      apiVersion: v1
      time: '2027-01-08T15:34:30Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:pv.kubernetes.io/bind-completed: {}
            f:pv.kubernetes.io/bound-by-controller: {}
        f:spec:
          f:volumeName: {}
    - manager: kube-controller-manager
      operation: Update
      apiVersion: v1
      time: '2027-01-08T15:34:30Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:accessModes: {}
          f:capacity:
            .: {}
            f:storage: {}
          f:phase: {}
      subresource: status
  spec:
    accessModes: [ReadWriteOnce]
    resources:
      requests: {storage: 1Gi}
    volumeName: local
    storageClassName: local
    volumeMode: Filesystem
  status:
    phase: Bound
    accessModes: [ReadWriteOnce]
    capacity: {storage: 1Gi}
- apiVersion: v1
  kind: Secret
  metadata:
    name: database
    namespace: shop
    uid: 70891e13-5b9a-465f-aa14-e9be34e1c3fe
    creationTimestamp: '2027-01-08T15:34:30Z'
    labels: {team: payments}
    annotations: {kustodian.dev/owner: shop/app}
    managedFields:
    - manager: kustodian/shop/app
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:30Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:password: {}
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
          f:labels:
            f:team: {}
  data: {password: ZXhhbXBsZQ==}
  type: Opaque
- apiVersion: v1
  kind: Secret
  metadata:
    name: git-credentials
    namespace: shop
    uid: 75eff42b-8551-4531-a53a-5508bcca1ad3
    creationTimestamp: '2027-01-08T15:34:32Z'
    managedFields:
    - manager: devcluster
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:32Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:password: {}
          f:username: {}
  data: {password: ZXhhbXBsZQ==, username: ZXhhbXBsZQ==}
  type: Opaque
- apiVersion: v1
  kind: Service
  metadata:
    name: web
    namespace: shop
    uid: 21872c67-91cc-4939-84c5-0f00226c985b
    creationTimestamp: '2027-01-08T15:34:30Z'
    labels: {team: payments}
    annotations: {kustodian.dev/owner: shop/app}
    managedFields:
    - manager: kustodian/shop/app
      operation: Apply
      apiVersion: v1
      time: '2027-01-08T15:34:30Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kustodian.dev/owner: {}
          f:labels:
            f:team: {}
        f:spec:
          f:ports:
            k:{"port":80,"protocol":"TCP"}:
              .: {}
              f:port: {}
          f:selector: {}
  spec:
    ports:
    - {protocol: TCP, port: 80, targetPort: 80}
    selector: {app: web}
    clusterIP: 10.96.194.203
    clusterIPs: [10.96.194.203]
    type: ClusterIP
    sessionAffinity: None
    ipFamilies: [IPv4]
    ipFamilyPolicy: SingleStack
    internalTrafficPolicy: Cluster
  status:
    loadBalancer: {}
- kind: Secret
  apiVersion: v1
  metadata:
    name: kustodian-digest-key
    namespace: kustodian-system
    uid: 69cc4f3d-7b7b-4b34-9c31-95904d56ea7c
    creationTimestamp: '2027-01-08T15:34:21Z'
    managedFields:
    - manager: devcluster
      operation: Update
      apiVersion: v1
      time: '2027-01-08T15:34:21Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          .: {}
          f:key: {}
        f:type: {}
  data: {key: Zml4ZWQgZGlnZXN0IGtleSBmb3IgdGVzdCBmaXh0dXJlcw==}
  type: Opaque
