# Collects a bucket through the standalone server. Put your own store and references in the arguments.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: artifact-bloom-collect
spec:
  # Twice in each grace, so that the mistake of one run is undone by the next before a blob is deleted.
  schedule: "0 3,15 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A run that a guard has refused would only be refused again.
      backoffLimit: 0
      template:
        metadata:
          labels: {artifact-bloom/client: "true"}
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          # On SIGTERM it finishes its batch of deletes, so that no digest stays claimed.
          terminationGracePeriodSeconds: 360
          containers:
            - name: collect
              image: artifact-bloom:0.4.0
              args:
                - collect
                - --server=artifact-bloom:50051
                - --tls-ca=/etc/artifact-bloom/tls/ca.crt
                - --store=s3://BUCKET/chunks
                - --layout={hex}
                - --references=s3://BUCKET/manifests
              # ARTIFACT_BLOOM_TOKEN, with the role write, and the AWS_* variables.
              envFrom:
                - secretRef: {name: artifact-bloom-collect}
              resources:
                requests: {cpu: 250m, memory: 128Mi}
                limits: {memory: 512Mi}
              securityContext:
                runAsNonRoot: true
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
                seccompProfile: {type: RuntimeDefault}
              volumeMounts:
                - {name: authority, mountPath: /etc/artifact-bloom/tls, readOnly: true}
                - {name: scratch, mountPath: /tmp}
          volumes:
            - name: authority
              secret:
                secretName: artifact-bloom-tls
                items: [{key: ca.crt, path: ca.crt}]
            - {name: scratch, emptyDir: {}}
