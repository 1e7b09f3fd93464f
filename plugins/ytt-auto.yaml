# As ytt, and also claims every app that has a ytt-cmp.yaml or sets YTT_VALUES.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: ytt-auto
spec:
  discover:
    fileName: ytt-cmp.yaml
    env: [YTT_VALUES]
  steps:
    - ytt: {}
