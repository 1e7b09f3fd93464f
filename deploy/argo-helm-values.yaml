# Made by scripts/make-snippets. Replace the image with yours: see docs/install.md.
# A secret store needs a rule, or the sidecar does not start: set YTT_CMP_VAULT_PATHS to
# '*=secret/data/{project}' for Vault, or to '*={project}' for mounted secrets. See docs/secrets.md.
# Values for argo-helm's argo-cd chart. Helm replaces lists, so add these items to any that you have.
repoServer:
  extraContainers:
    - env:
      - name: YTT_CMP_HTTP_ADDR
        value: :8099
      image: registry.example.com/ytt-cmp:0.2.0
      imagePullPolicy: IfNotPresent
      livenessProbe:
        failureThreshold: 3
        httpGet:
          path: /live
          port: ytt-cmp-http
        periodSeconds: 20
        timeoutSeconds: 5
      name: ytt-cmp
      ports:
      - containerPort: 8099
        name: ytt-cmp-http
      readinessProbe:
        failureThreshold: 3
        httpGet:
          path: /ready
          port: ytt-cmp-http
        periodSeconds: 5
        timeoutSeconds: 5
      resources:
        limits:
          memory: 1Gi
        requests:
          cpu: 50m
          memory: 128Mi
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop:
          - ALL
        readOnlyRootFilesystem: true
        runAsNonRoot: true
        runAsUser: 999
        seccompProfile:
          type: RuntimeDefault
      volumeMounts:
      - mountPath: /home/argocd/cmp-server/plugins
        name: plugins
      - mountPath: /tmp
        name: ytt-cmp-tmp
      - mountPath: /home/argocd/cmp-server/config
        name: ytt-cmp-plugins
        readOnly: true
      - mountPath: /app/config/tls
        name: ytt-cmp-argocd-tls
        readOnly: true
  volumes:
    - emptyDir: {}
      name: ytt-cmp-tmp
    - configMap:
        name: ytt-cmp-plugins
        optional: true
      name: ytt-cmp-plugins
    - configMap:
        name: argocd-tls-certs-cm
        optional: true
      name: ytt-cmp-argocd-tls
# Opens the metrics port, if the chart makes its own NetworkPolicy. Ours alone would close the other ports.
extraObjects:
  - |
    {{- if or .Values.global.networkPolicy.create (.Values.repoServer.networkPolicy).create }}
    apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata:
      name: ytt-cmp-metrics
      namespace: {{ .Values.namespaceOverride | default .Release.Namespace }}
    spec:
      podSelector:
        matchLabels: {{- include "argo-cd.selectorLabels" (dict "context" . "name" .Values.repoServer.name) | nindent 6 }}
      policyTypes: [Ingress]
      ingress:
        - from:
          - namespaceSelector: {}
          ports:
          - port: 8099
            protocol: TCP
    {{- end }}
