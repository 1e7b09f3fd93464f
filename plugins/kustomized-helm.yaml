# Renders a chart, then applies the app's kustomization to it.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: kustomized-helm
spec:
  steps:
    - helm: {}
    - kustomize: {}
