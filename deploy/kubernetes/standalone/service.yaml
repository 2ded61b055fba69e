apiVersion: v1
kind: Service
metadata:
  name: artifact-bloom
spec:
  selector: {app.kubernetes.io/name: artifact-bloom}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: metrics, port: 9464, targetPort: metrics}
