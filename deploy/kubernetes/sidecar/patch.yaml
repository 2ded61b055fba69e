apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      initContainers:
        - name: artifact-bloom
          image: artifact-bloom:0.4.0
          restartPolicy: Always
          args: [serve, --config=/etc/artifact-bloom/config/serve.toml]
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
            - {name: artifact-bloom-config, mountPath: /etc/artifact-bloom/config, readOnly: true}
            - {name: artifact-bloom-socket, mountPath: /run/artifact-bloom}
            - {name: artifact-bloom-snapshots, mountPath: /var/cache/artifact-bloom}
      volumes:
        - {name: artifact-bloom-config, configMap: {name: artifact-bloom-sidecar}}
        - {name: artifact-bloom-socket, emptyDir: {medium: Memory}}
        - {name: artifact-bloom-snapshots, emptyDir: {}}
