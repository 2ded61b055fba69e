apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      initContainers:
        - name: artifact-bloom
          image: artifact-bloom:0.2.0
          restartPolicy: Always
          args:
            - serve
            - --listen=unix:/run/artifact-bloom/grpc.sock
            - --socket-mode=666
            - --metrics-listen=0.0.0.0:9464
            - --snapshot-dir=/var/cache/artifact-bloom
            # With the filters and the requests, this fits the memory limit.
            - --max-cache-bytes=384MiB
            - --wait-for-database
            - --log-format=json
          env:
            - name: ARTIFACT_BLOOM_DATABASE
              valueFrom:
                secretKeyRef: {name: artifact-bloom-database, key: url}
          ports:
            - {name: bloom-metrics, containerPort: 9464}
          # No readiness probe: it would count for the whole pod, and take the store out of service
          # whenever the database is down. /healthz does not depend on the database.
          startupProbe:
            httpGet: {path: /healthz, port: bloom-metrics}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: bloom-metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: artifact-bloom-socket, mountPath: /run/artifact-bloom}
            - {name: artifact-bloom-snapshots, mountPath: /var/cache/artifact-bloom}
      volumes:
        - {name: artifact-bloom-socket, emptyDir: {medium: Memory}}
        - {name: artifact-bloom-snapshots, emptyDir: {}}
