# Creates or upgrades the schema. Run it before each rollout.
apiVersion: batch/v1
kind: Job
metadata:
  name: artifact-bloom-init
spec:
  ttlSecondsAfterFinished: 60
  template:
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      containers:
        - name: init
          image: artifact-bloom:0.4.0
          args: [init]
          env:
            - name: ARTIFACT_BLOOM_DATABASE
              valueFrom:
                secretKeyRef: {name: artifact-bloom-database, key: owner-url}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
