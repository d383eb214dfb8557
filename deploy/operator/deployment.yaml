apiVersion: apps/v1
kind: Deployment
metadata:
  name: kustodian
spec:
  replicas: 2 # one leader and one standby
  strategy:
    # An upgrade to an image that does not start leaves both old pods running.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    spec:
      serviceAccountName: kustodian
      # Service links would define KUSTODIAN_* variables, which the operator reads as its configuration.
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: kustodian
      containers:
        - name: operator
          image: kustodian
          args: [operator]
          env:
            - {name: KUSTODIAN_LISTEN, value: ":8080"} # IPv4 and IPv6
            - {name: KUSTODIAN_KEYS_DIR, value: /etc/kustodian/keys}
            - {name: KUSTODIAN_CACHE_DIR, value: /var/cache/kustodian}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: keys, mountPath: /etc/kustodian/keys, readOnly: true}
            - {name: cache, mountPath: /var/cache/kustodian}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: keys
          secret: {secretName: kustodian-keys, optional: true}
        - name: cache
          emptyDir: {sizeLimit: 8Gi}
        # Memory-backed, so that files passed to git, ssh and helm are never written to the node's disk.
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 256Mi}
