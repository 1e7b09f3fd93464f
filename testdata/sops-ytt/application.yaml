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
    path: testdata/sops-ytt/app
    plugin:
      name: sops-ytt
      env:
        - name: YTT_VALUES_FILES
          value: values.enc.yaml,token.enc.json
  destination:
    server: https://kubernetes.default.svc
    namespace: shop
