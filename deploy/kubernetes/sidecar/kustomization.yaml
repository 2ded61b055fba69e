# Adds the sidecar to each Deployment and StatefulSet with the label below.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: patch.yaml
    target:
      kind: Deployment|StatefulSet
      labelSelector: artifact-bloom/sidecar=enabled
configMapGenerator:
  - name: artifact-bloom-sidecar
    files: [serve.toml]
