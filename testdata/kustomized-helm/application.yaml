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
    path: testdata/kustomized-helm/app
    plugin:
      name: kustomized-helm
      env:
        - name: HELM_CHART
          value: ../../chart
  destination:
    server: https://kubernetes.default.svc
    namespace: shop
