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
    path: testdata/sops-helm/app
    plugin:
      name: sops-helm
      env:
        - name: HELM_VALUES_FILES
          value: secrets://secrets.enc.yaml,token.enc.json
  destination:
    server: https://kubernetes.default.svc
    namespace: shop
