# Generated from the models by `python -m kustodian.api.crds crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kustomizeinventories.kustodian.dev
spec:
  group: kustodian.dev
  scope: Namespaced
  names:
    kind: KustomizeInventory
    singular: kustomizeinventory
    plural: kustomizeinventories
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: One shard of the list of objects that a KustomizeBuild owns. Only the operator writes it.
        properties:
          metadata:
            type: object
          build:
            description: The name of the build, which is in the same namespace.
            type: string
          record:
            description: The operator's persistent state for the whole build.
            properties:
              serial:
                description: Incremented each time the record is stored. If several shards contain a record, the
                  one with the highest number is current.
                type: integer
              key:
                description: The ID of the key with which the digests were computed.
                type: string
              ignore:
                description: A keyed digest of the `spec.ignore` rules with which the objects were compared to the
                  render.
                type: string
              approvals:
                description: The number of approved plans. It is an input of the plan ID, so that an approval is
                  valid only once.
                type: integer
              begun:
                description: The revision that the operator last started to apply.
                properties:
                  spec:
                    description: The fields of the build's spec on which the render depends.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  inputs:
                    description: A keyed digest of those fields, the variables and the plugins.
                    type: string
                  objects:
                    description: A keyed digest of the rendered objects.
                    type: string
                required:
                - spec
                - inputs
                - objects
                type: object
              operatorVersion:
                description: The version of the operator that rendered the revision in `begun`.
                type: string
              capabilities:
                description: What the charts of the revision in `begun` saw of the cluster.
                properties:
                  digest:
                    description: A keyed digest of them.
                    type: string
                  operatorVersion:
                    description: The version of the operator that rendered the charts.
                    type: string
                required:
                - digest
                - operatorVersion
                type: object
              hookEvent:
                description: Whether the revision in `begun` is an install, upgrade, adoption, rollback or refresh,
                  for hooks.
                type: string
              finished:
                description: Whether every object of the revision in `begun` has been applied.
                type: boolean
              appliedCommit:
                description: The last commit that was fully applied.
                type: string
              healthy:
                description: The last revision with which the build was Ready.
                properties:
                  spec:
                    description: The fields of the build's spec on which the render depends.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  inputs:
                    description: A keyed digest of those fields, the variables and the plugins.
                    type: string
                  objects:
                    description: A keyed digest of the rendered objects.
                    type: string
                required:
                - spec
                - inputs
                - objects
                type: object
              secretDigests:
                description: Keyed digests of the secrets of this and earlier revisions, oldest first. With them,
                  a secret that a live object still quotes is masked in messages.
                items:
                  type: string
                type: array
              rollback:
                description: The failure that caused a rollback to the last healthy revision.
                properties:
                  spec:
                    description: A digest of the spec that failed.
                    type: string
                  cause:
                    description: The failure message.
                    type: string
                required:
                - spec
                - cause
                type: object
              runs:
                description: The Jobs that have completed or failed and must not run again, oldest first.
                items:
                  description: A Job that has completed or failed.
                  properties:
                    job:
                      description: A keyed digest of the Job's name and spec.
                      type: string
                    failure:
                      description: The failure message. Absent if the Job succeeded.
                      type: string
                  required:
                  - job
                  type: object
                type: array
              runsLost:
                description: Whether the digest key or the inventory was lost, so that the next plan needs approval
                  to run a Job.
                type: boolean
            type: object
          objects:
            description: Up to 300 of the build's objects.
            items:
              description: One object of a build.
              properties:
                group:
                  description: The API group of the object. Omitted for the core group.
                  type: string
                version:
                  description: The API version in which the object was applied.
                  type: string
                kind:
                  description: The kind of the object.
                  type: string
                namespace:
                  description: The namespace of the object. Omitted if it is cluster-scoped.
                  type: string
                name:
                  description: The name of the object.
                  type: string
                state:
                  description: 'Owned: the object is in the render. Leaving: it was removed from the render, and
                    is pending deletion. Retained: it was removed from the render, and is not pruned. Awaited: it
                    is in the render, but another build still owns it.'
                  type: string
                uid:
                  description: The UID of the object. Absent until the object exists, because its entry is stored
                    first.
                  type: string
                digest:
                  description: A keyed digest of the last applied manifest.
                  type: string
                fields:
                  description: A keyed digest of the fields that the build owned after the last apply. It changes
                    when another field manager takes ownership of one.
                  type: string
                intent:
                  description: A keyed digest of the manifest that is about to be applied. That change is approved,
                    or requires no approval.
                  type: string
                released:
                  description: Whether the object was removed from the latest render, so that another build may
                    adopt it even though the plan has not started.
                  type: boolean
                run:
                  description: For a Job, a keyed digest of the last applied name and spec.
                  type: string
                keep:
                  description: Whether the last render of the object disabled pruning.
                  type: boolean
                bound:
                  description: Whether the object is a PersistentVolumeClaim that was observed bound to a volume.
                  type: boolean
                generated:
                  description: Whether a generator made the object, and appended a content hash to its name.
                  type: boolean
                adopted:
                  description: Whether the object existed before the build applied it, and has not been in a healthy
                    revision since. A rollback does not delete it.
                  type: boolean
                skippedHook:
                  description: Whether the render has the object as a hook that is not applied. It is not deleted
                    with the build.
                  type: boolean
              required:
              - version
              - kind
              - name
              type: object
            type: array
          apiVersion:
            type: string
          kind:
            type: string
        required:
        - build
        type: object
