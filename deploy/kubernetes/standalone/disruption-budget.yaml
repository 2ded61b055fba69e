apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: artifact-bloom
spec:
  maxUnavailable: 1
  # A database outage must not block the draining of nodes.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: artifact-bloom}
