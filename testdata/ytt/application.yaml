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
    path: testdata/ytt/app
    plugin:
      name: ytt
      parameters:
        - name: values
          map: {replicas: "3", image.tag: "1.10"}
  destination:
    server: https://kubernetes.default.svc
    namespace: shop
