# Bitnami: no volume for sockets, user 1001, and only the component says what the Pod is.
apiVersion: apps/v1
kind: Deployment
metadata: {name: cd-argo-cd-repo-server}
spec:
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: argo-cd
      app.kubernetes.io/instance: cd
      app.kubernetes.io/component: repo-server
  template:
    metadata: {labels: *labels}
    spec:
      securityContext: {fsGroup: 1001}
      initContainers:
        {{- with .Values.repoServer.initContainers }}{{ tpl (toYaml .) $ | nindent 8 }}{{ end }}
      containers:
        - name: argocd-repo-server
          image: argocd
          securityContext: {runAsUser: 1001, {{ include "restricted" . -}} }
          env: {{ toJson .Values.repoServer.extraEnvVars }}
          volumeMounts:
            - {name: tmp-dir, mountPath: /tmp}
            {{- with .Values.repoServer.extraVolumeMounts }}{{ tpl (toYaml .) $ | nindent 12 }}{{ end }}
        {{- with .Values.repoServer.sidecars }}{{ tpl (toYaml .) $ | nindent 8 }}{{ end }}
      volumes:
        - {name: tmp-dir, emptyDir: {}}
        {{- with .Values.repoServer.extraVolumes }}{{ tpl (toYaml .) $ | nindent 8 }}{{ end }}
