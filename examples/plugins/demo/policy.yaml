apiVersion: platform.example.com/v1
kind: WorkloadPolicy
metadata:
  name: policy
requiredLabels: [team]
