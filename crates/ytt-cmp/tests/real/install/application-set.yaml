apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: shop}
spec:
  goTemplate: true
  generators:
    - list:
        elements: [{branch: main}, {branch: big-db}]
  template:
    metadata:
      name: shop-{{.branch}}
    spec:
      project: default
      destination: {server: https://kubernetes.default.svc, namespace: previews}
      syncPolicy:
        automated: {prune: true, allowEmpty: true}
      source:
        repoURL: REPOSITORY
        targetRevision: "{{.branch}}"
        path: shop
        plugin:
          name: ytt
          env:
            - name: BRANCH_NAME
              value: "{{.branch}}"
            - name: YTT_VALUES
              value: |
                #@data/values
                ---
                name: shop-{{.branch}}
                replicas: 2
