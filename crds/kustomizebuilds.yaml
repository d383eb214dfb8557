# Generated from the models by `python -m kustodian.api.crds crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kustomizebuilds.kustodian.dev
spec:
  group: kustodian.dev
  scope: Namespaced
  names:
    kind: KustomizeBuild
    singular: kustomizebuild
    plural: kustomizebuilds
    shortNames:
    - kb
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Commit
      type: string
      jsonPath: .status.appliedCommit
    - name: Objects
      type: integer
      jsonPath: .status.objects
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Suspended
      type: boolean
      jsonPath: .spec.suspend
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    schema:
      openAPIV3Schema:
        description: Deploys one path of one git commit, rendered as kustomize renders it.
        properties:
          metadata:
            type: object
          spec:
            description: The source to deploy, the ServiceAccount to impersonate, and the delivery policy.
            properties:
              source:
                description: The repository, commit and path to deploy.
                properties:
                  url:
                    description: 'The URL of the git repository: https, http, ssh, or user@host:path. It must not
                      have a password.'
                    maxLength: 2048
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: must not contain a password, which every reader of the build would see; put it in
                        the Secret of spec.source.secretRef
                      rule: '!self.matches(''^[^/]*://[^/]*:[^/]*@'')'
                  commit:
                    description: The full commit SHA, of 40 or 64 hex digits. If it is omitted, `track` or a parent
                      build sets it.
                    maxLength: 255
                    type: string
                    x-kubernetes-validations:
                    - message: must be a full commit of 40 or 64 lower-case hex digits, not a branch, a tag or a
                        short SHA; `kustodian pin` sets it
                      rule: self.matches('^([0-9a-f]{40}|[0-9a-f]{64})$')
                  ref:
                    description: The branch or tag that `track` and `kustodian pin` follow. `track` defaults to
                      the default branch.
                    type: string
                  path:
                    description: The directory to build. Without a kustomization it is a Helm chart if it has a
                      Chart.yaml, and otherwise all manifests under it are included.
                    default: .
                    maxLength: 4096
                    type: string
                  directory:
                    description: Selects the manifests of a path that has no kustomization, like Argo CD's `directory`.
                    properties:
                      recurse:
                        description: Whether to include the files of subdirectories.
                        default: false
                        type: boolean
                      include:
                        description: Glob patterns for file paths relative to `path`, in which * also matches /.
                          Defaults to all files.
                        items:
                          type: string
                        maxItems: 100
                        type: array
                      exclude:
                        description: Glob patterns for files to omit. They take precedence over `include`.
                        items:
                          type: string
                        maxItems: 100
                        type: array
                    type: object
                  secretRef:
                    description: A Secret with credentials for the repository's host. Its keys are username, password,
                      bearerToken and ca.crt for https, or identity and known_hosts for ssh.
                    properties:
                      name:
                        description: The name of the Secret.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of a Kubernetes object
                          rule: self.matches('^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)$')
                    required:
                    - name
                    type: object
                  credentials:
                    description: Credentials for remote bases, files and charts. The entry with the longest matching
                      `url` is used.
                    items:
                      description: Credentials for the remote bases, files and charts under one URL.
                      properties:
                        url:
                          description: A prefix of whole path segments, such as https://charts.example.com or oci://ghcr.io/org.
                          maxLength: 2048
                          minLength: 1
                          type: string
                          x-kubernetes-validations:
                          - message: must not contain a password, which every reader of the build would see; put
                              it in the Secret of spec.source.secretRef
                            rule: '!self.matches(''^[^/]*://[^/]*:[^/]*@'')'
                        secretRef:
                          description: A Secret with the keys of `source.secretRef`.
                          properties:
                            name:
                              description: The name of the Secret.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: must be the name of a Kubernetes object
                                rule: self.matches('^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)$')
                          required:
                          - name
                          type: object
                      required:
                      - url
                      - secretRef
                      type: object
                    maxItems: 32
                    type: array
                  pins:
                    description: Pins for remote references that the repository itself does not pin.
                    items:
                      description: Pins the content of one remote reference that the repository itself does not
                        pin.
                      properties:
                        url:
                          description: The URL of the repository or file, as the kustomization specifies it.
                          maxLength: 2048
                          minLength: 1
                          type: string
                        ref:
                          description: The branch or tag that the kustomization specifies. Omit it if there is none.
                          type: string
                        commit:
                          description: The commit to use for a repository.
                          maxLength: 255
                          type: string
                          x-kubernetes-validations:
                          - message: must be a full commit of 40 or 64 lower-case hex digits, not a branch, a tag
                              or a short SHA; `kustodian pin` sets it
                            rule: self.matches('^([0-9a-f]{40}|[0-9a-f]{64})$')
                        sha256:
                          description: The expected SHA-256 digest of a file or a Helm chart.
                          maxLength: 255
                          type: string
                          x-kubernetes-validations:
                          - message: must be 64 lower-case hex digits
                            rule: self.matches('^([0-9a-f]{64})$')
                      required:
                      - url
                      type: object
                      x-kubernetes-validations:
                      - message: a pin needs either commit (a repository) or sha256 (a file), and not both
                        rule: has(self.commit) != has(self.sha256)
                    maxItems: 1000
                    type: array
                required:
                - url
                type: object
              track:
                description: Sets `source.commit` to the head of a branch or a tag, whenever that changes the render.
                properties:
                  interval:
                    description: The time between two polls of the repository, at least 1s.
                    default: 1m
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 90s or 1h30m
                      rule: self.matches('^((([0-9]+(?:[.][0-9]+)?)(ms|s|m|h))+)$')
                  semver:
                    description: A version range such as ">=1.2 <2". The highest matching tag is followed instead
                      of `source.ref`.
                    maxLength: 512
                    minLength: 1
                    type: string
                  webhook:
                    description: Accepts requests to poll the repository now.
                    properties:
                      secretRef:
                        description: A Secret whose key `token` is the secret of the webhook.
                        properties:
                          name:
                            description: The name of the Secret.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of a Kubernetes object
                              rule: self.matches('^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)$')
                        required:
                        - name
                        type: object
                    required:
                    - secretRef
                    type: object
                  require:
                    description: The commit statuses or check runs that a commit needs before it is deployed.
                    properties:
                      forge:
                        description: The API that serves the statuses.
                        enum:
                        - GitHub
                        - GitLab
                        - Gitea
                        type: string
                      secretRef:
                        description: A Secret with `token` or the keys of a GitHub App, and optionally the forge's
                          base URL in `address`.
                        properties:
                          name:
                            description: The name of the Secret.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of a Kubernetes object
                              rule: self.matches('^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)$')
                        required:
                        - name
                        type: object
                      statuses:
                        description: The names of the statuses or check runs that must be successful.
                        items:
                          maxLength: 255
                          minLength: 1
                          type: string
                        maxItems: 20
                        minItems: 1
                        type: array
                      soak:
                        description: The time for which all of them must have been successful.
                        default: 0s
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration such as 90s or 1h30m
                          rule: self.matches('^((([0-9]+(?:[.][0-9]+)?)(ms|s|m|h))+)$')
                    required:
                    - forge
                    - secretRef
                    - statuses
                    type: object
                  windows:
                    description: The periods in which the commit may change. By default it may always change.
                    items:
                      description: A recurring period in which the commit may change.
                      properties:
                        schedule:
                          description: The start times, as a cron expression of five fields.
                          maxLength: 200
                          minLength: 1
                          type: string
                        duration:
                          description: The length of the period, such as 8h.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration such as 90s or 1h30m
                            rule: self.matches('^((([0-9]+(?:[.][0-9]+)?)(ms|s|m|h))+)$')
                        timeZone:
                          description: The IANA time zone of `schedule`, such as Europe/Berlin.
                          default: UTC
                          maxLength: 64
                          minLength: 1
                          type: string
                      required:
                      - schedule
                      - duration
                      type: object
                    maxItems: 20
                    type: array
                type: object
              serviceAccountName:
                description: The ServiceAccount in the build's namespace that the operator impersonates to manage
                  objects.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: must be the name of a Kubernetes object
                  rule: self.matches('^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)$')
              defaultNamespace:
                description: The namespace of the objects that name none. Defaults to overlay.namespace, or else
                  to the build's.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: must be the name of a namespace
                  rule: self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?)$')
              overlay:
                description: 'Kustomization fields to apply on top of the path: namespace, images, patches and so
                  on.'
                type: object
                x-kubernetes-preserve-unknown-fields: true
              overlayMode:
                description: Layer, the default, applies `overlay` to the output of the path. Merge adds its fields
                  to the path's own kustomization, as Flux and Argo CD do.
                enum:
                - Layer
                - Merge
                type: string
              helm:
                description: The release name and values, if `source.path` is a Helm chart.
                properties:
                  releaseName:
                    description: The value of .Release.Name. Defaults to the name of the build.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: must be the name of a Kubernetes object
                      rule: self.matches('^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)$')
                  valuesFiles:
                    description: Files that override the chart's values.yaml, relative to the chart. Later entries
                      take precedence.
                    items:
                      maxLength: 4096
                      minLength: 1
                      type: string
                    maxItems: 100
                    type: array
                  values:
                    description: Values that override those of `valuesFiles`. A null removes the chart's default.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              substitute:
                description: Values for ${VARIABLES} in the rendered objects. Without this field nothing is substituted.
                properties:
                  vars:
                    description: Variables by name. They take precedence over those from `from`.
                    additionalProperties:
                      type: string
                    type: object
                  from:
                    description: ConfigMaps and Secrets that contain variables. Later entries take precedence.
                    items:
                      description: A ConfigMap or a Secret in the build's namespace, each key of which is a variable.
                      properties:
                        kind:
                          description: The kind of the object.
                          enum:
                          - ConfigMap
                          - Secret
                          type: string
                        name:
                          description: The name of the object.
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: must be the name of a Kubernetes object
                            rule: self.matches('^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)$')
                        optional:
                          description: Whether to ignore the object if it does not exist.
                          default: false
                          type: boolean
                      required:
                      - kind
                      - name
                      type: object
                    maxItems: 100
                    type: array
                type: object
              decryption:
                description: Keys for SOPS files, in addition to those that are mounted in the operator.
                properties:
                  secretRef:
                    description: A Secret whose entries ending in .agekey contain age keys, and those ending in
                      .asc OpenPGP keys. They are used in addition to the keys that are mounted in the operator.
                    properties:
                      name:
                        description: The name of the Secret.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of a Kubernetes object
                          rule: self.matches('^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)$')
                    required:
                    - name
                    type: object
                  nameHash:
                    description: What the name suffix of a generated object with decrypted data is computed from.
                      The default is Ciphertext. Plaintext gives kustomize's suffix, against which a reader of the
                      name can test guesses.
                    enum:
                    - Ciphertext
                    - Plaintext
                    type: string
                type: object
              prune:
                description: Which objects are deleted when they are removed from the render. Safe retains Namespaces,
                  CRDs, PersistentVolumes, PersistentVolumeClaims and the owners of PersistentVolumeClaims.
                default: Safe
                enum:
                - Safe
                - All
                - None
                type: string
              deletionPolicy:
                description: 'What happens to the objects when the build is deleted: Prune deletes them according
                  to `prune`, and Orphan leaves them running.'
                default: Prune
                enum:
                - Prune
                - Orphan
                type: string
              approval:
                description: Manual requires approval for every plan. Auto requires it only for a high-risk plan.
                default: Auto
                enum:
                - Auto
                - Manual
                type: string
              drift:
                description: Whether out-of-band changes to the objects are reverted, or only reported in the status.
                default: Correct
                enum:
                - Correct
                - Report
                type: string
              ignore:
                description: Fields that are excluded from drift detection, and keep their live value.
                items:
                  description: Fields that keep their live value.
                  properties:
                    target:
                      description: Selects the objects to which the rule applies. Defaults to all objects.
                      properties:
                        group:
                          description: The API group.
                          type: string
                        version:
                          description: The API version, without its group.
                          type: string
                        kind:
                          description: The kind.
                          type: string
                        namespace:
                          description: The namespace.
                          type: string
                        name:
                          description: The name. A generated object also matches without its hash suffix.
                          type: string
                        labelSelector:
                          description: A selector of labels, such as `app=web,tier!=cache`.
                          type: string
                        annotationSelector:
                          description: A selector of annotations, with the syntax of a label selector.
                          type: string
                      type: object
                    paths:
                      description: The fields, as JSON pointers such as /spec/replicas.
                      items:
                        maxLength: 1024
                        pattern: ^/
                        type: string
                      minItems: 1
                      type: array
                  required:
                  - paths
                  type: object
                type: array
              wait:
                description: Whether Ready requires the objects to be healthy. If false, they only have to be applied.
                default: true
                type: boolean
              healthChecks:
                description: Health checks in CEL, with the fields of Flux's healthCheckExprs. They take precedence
                  over the cluster's defaults and the built-in checks.
                items:
                  description: CEL expressions that replace the built-in health check of a kind. Their variables
                    are the top-level fields of the object.
                  properties:
                    apiVersion:
                      description: The API group and version. The check applies to all versions of the group.
                      maxLength: 317
                      minLength: 1
                      type: string
                    kind:
                      description: The kind. Without it, the check applies to each kind of the group that has no
                        check of its own.
                      maxLength: 63
                      minLength: 1
                      type: string
                    inProgress:
                      description: True while the object is progressing. It is evaluated first.
                      maxLength: 4096
                      minLength: 1
                      type: string
                    failed:
                      description: True if the object has failed, which fails the rollout without waiting for the
                        timeout.
                      maxLength: 4096
                      minLength: 1
                      type: string
                    current:
                      description: True if the object is healthy. It is evaluated last.
                      maxLength: 4096
                      minLength: 1
                      type: string
                  required:
                  - apiVersion
                  - current
                  type: object
                  x-kubernetes-validations:
                  - message: 'a health check cannot read a Secret: in the core API group, set kind to another kind'
                    rule: self.apiVersion.contains('/') || (has(self.kind) && self.kind != 'Secret')
                maxItems: 100
                type: array
              timeout:
                description: The timeout for the objects to become healthy, such as 90s or 1h30m.
                default: 5m
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 90s or 1h30m
                  rule: self.matches('^((([0-9]+(?:[.][0-9]+)?)(ms|s|m|h))+)$')
              rollback:
                description: Whether to roll back to the last healthy revision when this one fails.
                default: false
                type: boolean
              dependsOn:
                description: Builds that must be Ready before this one is applied.
                items:
                  description: Another KustomizeBuild.
                  properties:
                    name:
                      description: The name of the build.
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: must be the name of a Kubernetes object
                        rule: self.matches('^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)$')
                    namespace:
                      description: The namespace of the build. Defaults to the namespace of this build.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: must be the name of a namespace
                        rule: self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?)$')
                  required:
                  - name
                  type: object
                maxItems: 100
                type: array
              suspend:
                description: 'Whether to suspend reconciliation: nothing is applied, corrected or pruned.'
                default: false
                type: boolean
            required:
            - source
            - serviceAccountName
            type: object
            x-kubernetes-validations:
            - message: spec.source.commit is required unless spec.track is set, or a parent build with the same
                spec.source.url applies this build; `kustodian pin` sets it
              rule: has(self.source.commit) || has(self.track)
          status:
            description: The state of the build as the operator last observed it.
            properties:
              observedGeneration:
                description: The generation of the spec that the status describes.
                type: integer
              conditions:
                description: The Ready condition, UpToDate with `spec.track`, and the kstatus conditions Reconciling
                  and Stalled.
                items:
                  description: One aspect of the build's state.
                  properties:
                    type:
                      description: Ready, UpToDate, Reconciling or Stalled. The last two are present only while
                        they are true.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    reason:
                      description: A CamelCase identifier for the cause of the condition.
                      type: string
                    message:
                      description: The affected file or object, the cause, and the remedy.
                      type: string
                    observedGeneration:
                      description: The generation of the spec that the condition describes.
                      type: integer
                    lastTransitionTime:
                      description: The time at which `status` last changed.
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
              attemptedCommit:
                description: The last commit that the operator attempted to deploy.
                type: string
              appliedCommit:
                description: The last commit that was fully applied.
                type: string
              healthyCommit:
                description: The last commit with which the build was Ready.
                type: string
              handledRequest:
                description: The last value of the annotation kustodian.dev/requested-at that the operator handled.
                type: string
              polledRequest:
                description: The last value of that annotation after which `spec.track` polled the repository.
                type: string
              objects:
                description: The number of objects that the build manages.
                type: integer
              plan:
                description: The changes that are awaiting approval.
                properties:
                  id:
                    description: The plan ID. Set the annotation kustodian.dev/approve to this value to apply exactly
                      this plan.
                    type: string
                  create:
                    description: The objects to create.
                    items:
                      description: A reference to an object, with details about it.
                      properties:
                        kind:
                          description: The kind of the object.
                          type: string
                        namespace:
                          description: The namespace of the object. Omitted if it is cluster-scoped.
                          type: string
                        name:
                          description: The name of the object.
                          type: string
                        fields:
                          description: The paths of the affected fields. Their values are never shown.
                          items:
                            type: string
                          type: array
                        manager:
                          description: The name of the conflicting field manager.
                          type: string
                        reason:
                          description: The reason that the object is listed.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    type: array
                  change:
                    description: The objects to update, adopt or recreate.
                    items:
                      description: A reference to an object, with details about it.
                      properties:
                        kind:
                          description: The kind of the object.
                          type: string
                        namespace:
                          description: The namespace of the object. Omitted if it is cluster-scoped.
                          type: string
                        name:
                          description: The name of the object.
                          type: string
                        fields:
                          description: The paths of the affected fields. Their values are never shown.
                          items:
                            type: string
                          type: array
                        manager:
                          description: The name of the conflicting field manager.
                          type: string
                        reason:
                          description: The reason that the object is listed.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    type: array
                  delete:
                    description: The objects to delete.
                    items:
                      description: A reference to an object, with details about it.
                      properties:
                        kind:
                          description: The kind of the object.
                          type: string
                        namespace:
                          description: The namespace of the object. Omitted if it is cluster-scoped.
                          type: string
                        name:
                          description: The name of the object.
                          type: string
                        fields:
                          description: The paths of the affected fields. Their values are never shown.
                          items:
                            type: string
                          type: array
                        manager:
                          description: The name of the conflicting field manager.
                          type: string
                        reason:
                          description: The reason that the object is listed.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    type: array
                  more:
                    description: The number of objects in the plan that are omitted from these lists.
                    type: integer
                required:
                - id
                type: object
              pendingDeletions:
                description: Objects that were removed from the render and are not deleted yet, each with what it
                  waits for.
                items:
                  description: A reference to an object, with details about it.
                  properties:
                    kind:
                      description: The kind of the object.
                      type: string
                    namespace:
                      description: The namespace of the object. Omitted if it is cluster-scoped.
                      type: string
                    name:
                      description: The name of the object.
                      type: string
                    fields:
                      description: The paths of the affected fields. Their values are never shown.
                      items:
                        type: string
                      type: array
                    manager:
                      description: The name of the conflicting field manager.
                      type: string
                    reason:
                      description: The reason that the object is listed.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              morePendingDeletions:
                description: The number of objects that are omitted from `pendingDeletions`.
                type: integer
              retained:
                description: Objects that were removed from the render and were not pruned.
                items:
                  description: A reference to an object, with details about it.
                  properties:
                    kind:
                      description: The kind of the object.
                      type: string
                    namespace:
                      description: The namespace of the object. Omitted if it is cluster-scoped.
                      type: string
                    name:
                      description: The name of the object.
                      type: string
                    fields:
                      description: The paths of the affected fields. Their values are never shown.
                      items:
                        type: string
                      type: array
                    manager:
                      description: The name of the conflicting field manager.
                      type: string
                    reason:
                      description: The reason that the object is listed.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              moreRetained:
                description: The number of objects that are omitted from `retained`.
                type: integer
              drifted:
                description: Objects that differ from the render, or that another deployment tool still writes to.
                items:
                  description: A reference to an object, with details about it.
                  properties:
                    kind:
                      description: The kind of the object.
                      type: string
                    namespace:
                      description: The namespace of the object. Omitted if it is cluster-scoped.
                      type: string
                    name:
                      description: The name of the object.
                      type: string
                    fields:
                      description: The paths of the affected fields. Their values are never shown.
                      items:
                        type: string
                      type: array
                    manager:
                      description: The name of the conflicting field manager.
                      type: string
                    reason:
                      description: The reason that the object is listed.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              moreDrifted:
                description: The number of objects that are omitted from `drifted`.
                type: integer
              skipped:
                description: 'Rendered objects that are not applied: hooks, paused objects, and nondeterministic
                  values.'
                items:
                  description: A reference to an object, with details about it.
                  properties:
                    kind:
                      description: The kind of the object.
                      type: string
                    namespace:
                      description: The namespace of the object. Omitted if it is cluster-scoped.
                      type: string
                    name:
                      description: The name of the object.
                      type: string
                    fields:
                      description: The paths of the affected fields. Their values are never shown.
                      items:
                        type: string
                      type: array
                    manager:
                      description: The name of the conflicting field manager.
                      type: string
                    reason:
                      description: The reason that the object is listed.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              moreSkipped:
                description: The number of objects that are omitted from `skipped`.
                type: integer
              plugins:
                description: The plugins that the render used, excluding builtins.
                items:
                  description: A plugin that the render used.
                  properties:
                    name:
                      description: The name of the plugin.
                      type: string
                    version:
                      description: The version of the plugin's package.
                      type: string
                    digest:
                      description: The digest of the plugin's files.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              history:
                description: The last ten attempted commits, newest first.
                items:
                  description: The result of deploying one commit.
                  properties:
                    commit:
                      description: The commit.
                      type: string
                    reason:
                      description: The last reason of the Ready condition for the commit, or Superseded if it was
                        still in progress.
                      type: string
                    time:
                      description: The time at which that reason was set.
                      type: string
                    pins:
                      description: The pins of the commit, which `kustodian rollback` restores. Omitted if there
                        are more than 100.
                      items:
                        additionalProperties:
                          type: string
                        type: object
                      type: array
                  required:
                  - commit
                  - reason
                  - time
                  type: object
                type: array
            type: object
            default:
              observedGeneration: -1
          apiVersion:
            type: string
          kind:
            type: string
        required:
        - spec
        type: object
