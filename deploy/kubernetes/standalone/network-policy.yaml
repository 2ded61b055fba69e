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
      # The others are for --http-listen=0.0.0.0:8080 and --redis-listen=0.0.0.0:6380. A store that
      # sends events needs the label too.
      ports: [{port: grpc}, {port: 8080}, {port: 6380}]
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports: [{port: metrics}]
  egress:
    # DNS, PostgreSQL and PgBouncer.
    - ports: [{port: 53, protocol: UDP}, {port: 53}, {port: 5432}, {port: 6432}]
    # The agent of EKS Pod Identity, which gives the store's keys.
    - to: [{ipBlock: {cidr: 169.254.170.23/32}}, {ipBlock: {cidr: "fd00:ec2::23/128"}}]
      ports: [{port: 80}]
    # The store, for --sync and --confirm-url: S3, and MinIO's usual port. Remove it if you use neither.
    - ports: [{port: 443}, {port: 9000}]
