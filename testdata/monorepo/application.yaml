apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: shop
  namespace: argocd
spec:
  generators:
    - list:
        elements:
          - cluster: east
          - cluster: west
  template:
    metadata:
      name: shop-{{cluster}}
    spec:
      project: default
      source:
        repoURL: https://git.example.com/deploy.git
        targetRevision: main
        path: testdata/monorepo/clusters/{{cluster}}/shop
        plugin:
          name: ytt
      destination:
        name: "{{cluster}}"
        namespace: shop
