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
    path: testdata/helm-ytt/app
    plugin:
      name: helm-ytt
      env:
        - name: HELM_CHART
          value: ../../chart
        - name: HELM_VALUES_FILES
          value: values.yaml
  destination:
    server: https://kubernetes.default.svc
    namespace: shop
