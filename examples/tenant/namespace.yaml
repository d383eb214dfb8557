apiVersion: v1
kind: Namespace
metadata:
  name: team-a
  labels:
    # The deployer can create pods, and a privileged pod has root access to its node.
    pod-security.kubernetes.io/enforce: restricted
