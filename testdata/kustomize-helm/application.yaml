apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/deploy.git
    targetRevision: main
    path: testdata/kustomize-helm/app
    plugin:
      name: kustomize-helm
  destination:
    server: https://kubernetes.default.svc
    namespace: shop
