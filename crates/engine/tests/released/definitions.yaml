# Every key of format version 1.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: previews
spec:
  version: v1.0
  discover:
    fileName: preview.*
    env: [PREVIEW]
  steps:
    - ytt: {files: [values]}
      saveAs: values.txt
    - helm
  parameters:
    static:
      - name: tier
        title: Tier
        tooltip: How much the preview may use
        required: true
        itemType: string
        collectionType: map
        string: gold
        array: [gold, silver]
        map: {gold: "2"}
---
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: script
spec:
  init: {command: [make], args: [dependencies]}
  generate: {command: [sh, -c], args: [./render]}
  discover:
    find: {command: [find, .], args: [-name, render]}
  parameters:
    dynamic: {command: [cat], args: [parameters.json]}
  preserveFileMode: true
  provideGitCreds: true
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: plugins
data:
  globbed.yaml: |
    apiVersion: argoproj.io/v1alpha1
    kind: ConfigManagementPlugin
    metadata:
      name: globbed
    spec:
      generate: {command: [cat, all.yaml]}
      discover:
        find: {glob: "**/all.{yaml,yml}"}
