# Argo CD's plain manifests: one label, and the image's own user.
apiVersion: apps/v1
kind: Deployment
metadata: {name: argocd-repo-server}
spec:
  selector:
    matchLabels: &labels {app.kubernetes.io/name: argocd-repo-server}
  template:
    metadata: {labels: *labels}
    spec:
      automountServiceAccountToken: false
      initContainers:
        - name: copyutil
          image: argocd
          securityContext: { {{- include "restricted" . -}} }
      containers:
        - name: argocd-repo-server
          image: argocd
          env:
            - {name: REDIS_PASSWORD, valueFrom: {secretKeyRef: {name: argocd-redis, key: auth}}}
            - name: ARGOCD_REPO_SERVER_PLUGIN_TAR_EXCLUSIONS
              valueFrom:
                configMapKeyRef: {name: argocd-cmd-params-cm, key: reposerver.plugin.tar.exclusions, optional: true}
          securityContext: { {{- include "restricted" . -}} }
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: plugins, emptyDir: {}}
