# Renders a chart, reading SOPS-encrypted files as their plain text.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: sops-helm
spec:
  steps:
    - sops: {}
    - helm: {}
