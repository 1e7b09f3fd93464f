# Builds a kustomization and its ksops generators, reading SOPS-encrypted files as their plain text.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: sops-kustomize
spec:
  steps:
    - sops: {}
    - kustomize: {}
