# Renders values.yaml with ytt, then the chart with those values.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: ytt-helm
spec:
  steps:
    - ytt:
        files: [values.yaml]
      saveAs: values.yaml
    - helm:
        valuesFiles: [values.yaml]
