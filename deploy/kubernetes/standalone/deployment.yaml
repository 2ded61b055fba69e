apiVersion: apps/v1
kind: Deployment
metadata:
  name: artifact-bloom
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: artifact-bloom}
  template:
    metadata:
      labels: {app.kubernetes.io/name: artifact-bloom}
    spec:
      automountServiceAccountToken: false
      # These would be named ARTIFACT_BLOOM_*, as the server's options are.
      enableServiceLinks: false
      securityContext: {fsGroup: 65532}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: artifact-bloom}
      containers:
        - name: artifact-bloom
          image: artifact-bloom:0.4.0
          args: [serve, --config=/etc/artifact-bloom/config/serve.toml]
          env:
            - name: ARTIFACT_BLOOM_DATABASE
              valueFrom:
                secretKeyRef: {name: artifact-bloom-database, key: url}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
          lifecycle:
            # Lets the Service stop sending calls before the drain begins.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/artifact-bloom/config, readOnly: true}
            - {name: tls, mountPath: /etc/artifact-bloom/tls, readOnly: true}
            - {name: tokens, mountPath: /etc/artifact-bloom/access, readOnly: true}
            - {name: snapshots, mountPath: /var/cache/artifact-bloom}
      volumes:
        - {name: config, configMap: {name: artifact-bloom-standalone}}
        - {name: tls, secret: {secretName: artifact-bloom-tls, defaultMode: 0440}}
        - {name: tokens, secret: {secretName: artifact-bloom-tokens, defaultMode: 0440}}
        - {name: snapshots, emptyDir: {}}
