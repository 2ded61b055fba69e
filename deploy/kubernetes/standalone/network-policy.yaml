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
      # The second is for --http-listen=0.0.0.0:8080. A store that sends events needs the label too.
      ports: [{port: grpc}, {port: 8080}]
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports: [{port: metrics}]
  egress:
    # DNS and PostgreSQL.
    - ports: [{port: 53, protocol: UDP}, {port: 53}, {port: 5432}]
    # The store, for --sync and --confirm-url: S3, and MinIO's usual port. Remove it if you use neither.
    - ports: [{port: 443}, {port: 9000}]
