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
    path: testdata/two-stage/app
    plugin:
      name: previews
      env:
        - name: BRANCH_NAME
          value: feature/search
        - name: YTT_VALUES
          value: |
            domain: preview.example.com
  destination:
    server: https://kubernetes.default.svc
    namespace: shop
