# Your store needs the label and the volume mount. This one only idles, so that you can try:
#   kubectl exec deploy/store -c store -- artifact-bloom status
apiVersion: apps/v1
kind: Deployment
metadata:
  name: store
  labels:
    artifact-bloom/sidecar: enabled
spec:
  selector:
    matchLabels: {app: store}
  template:
    metadata:
      labels: {app: store}
    spec:
      containers:
        - name: store
          image: artifact-bloom:0.4.0
          command: [sleep, infinity]
          env:
            - {name: ARTIFACT_BLOOM_SERVER, value: "unix:/run/artifact-bloom/grpc.sock"}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: artifact-bloom-socket, mountPath: /run/artifact-bloom}
