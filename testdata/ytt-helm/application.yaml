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
    path: testdata/ytt-helm/app
    plugin:
      name: ytt-helm
      env:
        - name: HELM_CHART
          value: ../../chart
        - name: YTT_VALUES
          value: |
            regions: [eu, us, ap]
  destination:
    server: https://kubernetes.default.svc
    namespace: shop
