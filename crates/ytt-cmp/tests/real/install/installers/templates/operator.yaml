# The operator, whose ArgoCD resource is the values here: a label named after it, and OpenShift's kind of user.
apiVersion: apps/v1
kind: Deployment
metadata: {name: gitops-repo-server}
spec:
  selector:
    matchLabels: &labels {app.kubernetes.io/name: gitops-repo-server}
  template:
    metadata: {labels: *labels}
    spec:
      automountServiceAccountToken: false
      initContainers:
        {{- with .Values.spec.repo.initContainers }}{{ toYaml . | nindent 8 }}{{ end }}
      containers:
        - name: argocd-repo-server
          image: argocd
          securityContext: {runAsUser: 1000660000, {{ include "restricted" . -}} }
          env: {{ toJson .Values.spec.repo.env }}
          volumeMounts:
            {{- with .Values.spec.repo.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
            - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
        {{- with .Values.spec.repo.sidecarContainers }}{{ toYaml . | nindent 8 }}{{ end }}
      volumes:
        - {name: plugins, emptyDir: {}}
        {{- with .Values.spec.repo.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
