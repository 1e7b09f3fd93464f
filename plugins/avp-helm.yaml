# Renders a chart, then fills argocd-vault-plugin's placeholders from Vault.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: avp-helm
spec:
  steps:
    - helm: {}
    - vault: {}
