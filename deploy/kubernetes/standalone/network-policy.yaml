apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: artifact-bloom
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: artifact-bloom}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {artifact-bloom/client: "true"}
      ports: [{port: grpc}]
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports: [{port: metrics}]
  egress:
    # DNS and PostgreSQL. Add the store's port if you use --confirm-url.
    - ports: [{port: 53, protocol: UDP}, {port: 53}, {port: 5432}]
