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
    path: testdata/show-env
    plugin:
      name: show-env
      env:
        - name: GREETING
          value: "hello: $ARGOCD_APP_NAME"
      parameters:
        - name: helm-version
          string: 1.2.3
  destination:
    server: https://kubernetes.default.svc
    namespace: shop
