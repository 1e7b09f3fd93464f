# Renders the app directory with ytt, reading SOPS-encrypted files as their plain text.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: sops-ytt
spec:
  steps:
    - sops: {}
    - ytt: {}
