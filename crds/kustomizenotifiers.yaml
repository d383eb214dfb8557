# Generated from the models by `python -m kustodian.api.crds crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kustomizenotifiers.kustodian.dev
spec:
  group: kustodian.dev
  scope: Namespaced
  names:
    kind: KustomizeNotifier
    singular: kustomizenotifier
    plural: kustomizenotifiers
    shortNames:
    - kn
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Type
      type: string
      jsonPath: .spec.type
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Delivered
      type: date
      jsonPath: .status.lastDeliveryTime
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    schema:
      openAPIV3Schema:
        description: Reports the transitions of builds to a chat service or a webhook, or as a commit status.
        properties:
          metadata:
            type: object
          spec:
            description: The builds to report on, and the destination.
            properties:
              type:
                description: The service. GitHub, GitLab and Gitea get commit statuses, and the others get messages.
                enum:
                - Slack
                - Teams
                - Discord
                - Alertmanager
                - Webhook
                - GitHub
                - GitLab
                - Gitea
                type: string
              secretRef:
                description: A Secret with the keys address and token, or with the keys of a GitHub App.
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
              serviceAccountName:
                description: The ServiceAccount in the notifier's namespace that the operator impersonates to read
                  the Secret.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: must be the name of a Kubernetes object
                  rule: self.matches('^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)$')
              selector:
                description: Selects builds by their labels. Defaults to all builds.
                properties:
                  matchLabels:
                    description: Labels that must have these values.
                    additionalProperties:
                      type: string
                    type: object
                  matchExpressions:
                    description: Requirements that must all hold.
                    items:
                      description: A requirement on one label.
                      properties:
                        key:
                          description: The name of the label.
                          type: string
                        operator:
                          description: The relation of the label to `values`.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: The values for In and NotIn.
                          items:
                            type: string
                          maxItems: 100
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - message: In and NotIn need values, and Exists and DoesNotExist take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                    maxItems: 100
                    type: array
                type: object
              namespaceSelector:
                description: Selects the namespaces of the builds by their labels. It is honoured only in the operator's
                  namespace. Defaults to the notifier's own namespace.
                properties:
                  matchLabels:
                    description: Labels that must have these values.
                    additionalProperties:
                      type: string
                    type: object
                  matchExpressions:
                    description: Requirements that must all hold.
                    items:
                      description: A requirement on one label.
                      properties:
                        key:
                          description: The name of the label.
                          type: string
                        operator:
                          description: The relation of the label to `values`.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: The values for In and NotIn.
                          items:
                            type: string
                          maxItems: 100
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - message: In and NotIn need values, and Exists and DoesNotExist take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                    maxItems: 100
                    type: array
                type: object
              events:
                description: The transitions to send. A commit status does not depend on it.
                default:
                - Deployed
                - Failed
                - Recovered
                - AwaitingApproval
                - RolledBack
                items:
                  description: A transition of a build.
                  enum:
                  - Deployed
                  - Failed
                  - Recovered
                  - AwaitingApproval
                  - RolledBack
                  - Drifted
                  type: string
                type: array
              context:
                description: The name of the commit status, such as kustodian/staging.
                default: kustodian
                maxLength: 255
                minLength: 1
                type: string
            required:
            - type
            - secretRef
            - serviceAccountName
            type: object
          status:
            description: What the notifier has observed and sent.
            properties:
              observedGeneration:
                description: The generation of the spec that the status describes.
                type: integer
              conditions:
                description: The Ready condition, which is False while the configuration is invalid or delivery
                  fails.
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
              lastDeliveryTime:
                description: The time of the last successful delivery.
                type: string
              delivery:
                description: The progress of sending.
                properties:
                  inputsVersion:
                    description: Identifies the spec, the Secret and the unposted statuses after the last attempt.
                    type: string
                  failureCount:
                    description: The number of consecutive attempts that failed.
                    type: integer
                  retryTime:
                    description: The earliest time of the next attempt.
                    type: string
                  holder:
                    description: The Lease of the shard that is sending.
                    type: string
                  holdExpiryTime:
                    description: The time from which another shard may send.
                    type: string
                type: object
              pendingEvents:
                description: The events that have not been delivered, oldest first.
                items:
                  description: One transition of one build.
                  properties:
                    type:
                      description: The transition.
                      enum:
                      - Deployed
                      - Failed
                      - Recovered
                      - AwaitingApproval
                      - RolledBack
                      - Drifted
                      type: string
                    namespace:
                      description: The namespace of the build.
                      type: string
                    name:
                      description: The name of the build.
                      type: string
                    commit:
                      description: The commit that the transition concerns. Empty if the build has none.
                      type: string
                    reason:
                      description: The reason of the build's condition.
                      type: string
                    message:
                      description: The message of the build's condition.
                      type: string
                    time:
                      description: The time at which the operator observed the transition.
                      type: string
                  required:
                  - type
                  - namespace
                  - name
                  - commit
                  - reason
                  - message
                  - time
                  type: object
                type: array
              droppedEvents:
                description: The number of events that were discarded because `pendingEvents` was full.
                type: integer
              reported:
                description: The last reported state of each selected build, by namespace/name.
                additionalProperties:
                  description: The last state of a build that was turned into events.
                  properties:
                    deployed:
                      description: The commit at which the build was last Ready.
                      type: string
                    failed:
                      description: The pinned commit that failed, until the build recovers.
                      type: string
                    failedHead:
                      description: The commit of the tracked ref that failed, until the build recovers.
                      type: string
                    rolledBack:
                      description: The commit that was rolled back, until the build recovers.
                      type: string
                    plan:
                      description: The ID of the plan that awaits approval.
                      type: string
                    drifted:
                      description: Whether any object has drifted.
                      type: boolean
                  type: object
                type: object
                x-kubernetes-map-type: atomic
              results:
                description: For a forge, the result of each selected build, by namespace/name.
                additionalProperties:
                  description: The part of one build in a commit status.
                  properties:
                    repository:
                      description: The URL of the repository, without credentials.
                      type: string
                    commit:
                      description: The commit that the build deploys, or the newer one that it was compared with.
                      type: string
                    state:
                      description: The result for `commit`.
                      enum:
                      - Pending
                      - Success
                      - Failure
                      - Canceled
                      type: string
                    pin:
                      description: The pinned commit, if that is not `commit` but renders the same objects.
                      type: string
                    ref:
                      description: Equal for the builds that follow the same commits of the repository.
                      type: string
                    held:
                      description: Whether the build does not follow `ref` at present.
                      type: boolean
                    unverified:
                      description: Whether the build is in another namespace, and is not known to have access to
                        `commit`.
                      type: boolean
                    abandoned:
                      description: The commits that the build left without success, while other builds are still
                        at them.
                      additionalProperties:
                        description: The result of deploying a commit.
                        enum:
                        - Pending
                        - Success
                        - Failure
                        - Canceled
                        type: string
                      type: object
                  required:
                  - repository
                  - commit
                  - state
                  type: object
                type: object
                x-kubernetes-map-type: atomic
              commitStatuses:
                description: The statuses of recent commits, oldest first.
                items:
                  description: A commit status that the forge has accepted.
                  properties:
                    repository:
                      description: The URL of the repository, without credentials.
                      type: string
                    commit:
                      description: The commit.
                      type: string
                    context:
                      description: The name of the status.
                      type: string
                    state:
                      description: The state of the status.
                      enum:
                      - Pending
                      - Success
                      - Failure
                      - Canceled
                      type: string
                    description:
                      description: The description of the status.
                      type: string
                  required:
                  - repository
                  - commit
                  - context
                  - state
                  - description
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
