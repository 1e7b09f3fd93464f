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
    path: testdata/sops-kustomize/app
    plugin:
      name: sops-kustomize
  destination:
    server: https://kubernetes.default.svc
    namespace: shop
