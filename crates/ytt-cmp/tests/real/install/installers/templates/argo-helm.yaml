# argo-helm, with global.securityContext: a shorter container name, and the user set on the Pod.
apiVersion: apps/v1
kind: Deployment
metadata: {name: cd-argocd-repo-server}
spec:
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: argocd-repo-server
      app.kubernetes.io/instance: cd
      app.kubernetes.io/component: repo-server
  template:
    metadata: {labels: *labels}
    spec:
      securityContext: {runAsUser: 2000}
      imagePullSecrets: {{ .Values.repoServer.imagePullSecrets | default (list (dict "name" "mirror")) | toJson }}
      initContainers:
        - name: copyutil
          image: argocd
          securityContext: { {{- include "restricted" . -}} }
        {{- with .Values.repoServer.initContainers }}{{ tpl (toYaml .) $ | nindent 8 }}{{ end }}
      containers:
        - name: repo-server
          image: argocd
          securityContext: { {{- include "restricted" . -}} }
          env:
            {{- with .Values.repoServer.env }}{{ toYaml . | nindent 12 }}{{ end }}
            # The real chart passes this value through argocd-cmd-params-cm.
            - name: ARGOCD_REPO_SERVER_PLUGIN_TAR_EXCLUSIONS
              value: {{ dig "configs" "params" "reposerver.plugin.tar.exclusions" "" .Values.AsMap | quote }}
          volumeMounts:
            {{- with .Values.repoServer.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
            - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
            - {name: tmp, mountPath: /tmp}
        {{- with .Values.repoServer.extraContainers }}{{ tpl (toYaml .) $ | nindent 8 }}{{ end }}
      volumes:
        - {name: plugins, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        {{- with .Values.repoServer.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
