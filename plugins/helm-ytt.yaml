# Renders a chart, then applies the app's other files to it as ytt overlays.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: helm-ytt
spec:
  steps:
    - helm: {}
    - ytt: {}
