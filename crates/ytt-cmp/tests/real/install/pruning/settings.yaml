apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, labels: {app.kubernetes.io/part-of: argocd}}
data:
  resource.exclusions: "[{apiGroups: [''], kinds: [LimitRange]}]"
  resource.inclusions: "[{kinds: [ConfigMap], clusters: ['https://localhost:*']}]"
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default}
spec:
  sourceRepos: ["*"]
  destinations: [{server: "*", namespace: "*"}]
  clusterResourceWhitelist: [{group: "*", kind: "*"}]
---
# The same API server, of which Argo CD sees one namespace, stands for another cluster.
apiVersion: v1
kind: Secret
metadata: {name: second, labels: {argocd.argoproj.io/secret-type: cluster}}
stringData:
  name: second
  server: https://localhost:6443
  namespaces: far
  config: '{"bearerToken": "token", "tlsClientConfig": {"insecure": true}}'
