# The first step makes a chart's values. The second puts them in an Application.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: previews
spec:
  discover:
    fileName: preview.yml
  steps:
    - ytt:
        files: [schema.yml, chart-values.yml]
      saveAs: chart-values.txt
    - ytt:
        files: [schema.yml, chart-values.txt, preview.yml]
