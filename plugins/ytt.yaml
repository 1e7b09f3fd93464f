# Renders the app directory with ytt.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: ytt
spec:
  steps:
    - ytt: {}
