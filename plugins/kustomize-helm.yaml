# Builds a kustomization that has helmCharts.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: kustomize-helm
spec:
  steps:
    - kustomize:
        enableHelm: true
