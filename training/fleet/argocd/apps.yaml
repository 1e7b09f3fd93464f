apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: branches, namespace: argocd}
spec:
  goTemplate: true
  generators:
    - git:
        repoURL: https://git.example.com/library.git
        revision: HEAD
        directories: [path: branches/*]
  template:
    metadata:
      name: '{{ .path.basename | lower }}'
    spec:
      project: default
      destination: {server: https://kubernetes.default.svc, namespace: '{{ .path.basename }}'}
      syncPolicy: {automated: {prune: true}}
      source:
        repoURL: https://git.example.com/library.git
        path: '{{ .path.path }}'
        plugin:
          name: ytt
          env:
            - {name: YTT_FILES, value: ../../config}
            - {name: YTT_VALUES_FILES, value: branch.yml}
            - {name: YTT_VALUES, value: 'namespace: {{ .path.basename }}'}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: directories, namespace: argocd}
spec:
  generators:
    - list:
        elements: [path: jsonnet, path: upstream]
  template:
    metadata: {name: '{{path}}'}
    spec:
      project: default
      destination: {name: in-cluster, namespace: library}
      source: {repoURL: https://git.example.com/library.git, path: '{{path}}'}
