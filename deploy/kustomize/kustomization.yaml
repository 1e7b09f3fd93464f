# Made by scripts/make-snippets. Replace the image with yours: see docs/install.md.
# A secret store needs a rule, or the sidecar does not start: set YTT_CMP_VAULT_PATHS to
# '*=secret/data/{project}' for Vault, or to '*={project}' for mounted secrets. See docs/secrets.md.
# A Kustomize component for Argo CD's plain manifests.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  # Appended, since a merge would make the sidecar the Pod's first container, and so kubectl's default.
  - target: {kind: Deployment, name: argocd-repo-server}
    patch: |-
      - op: add
        path: /spec/template/spec/containers/-
        value:
          env:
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
  - patch: |-
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: argocd-repo-server
      spec:
        template:
          spec:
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
    target: {kind: Deployment, name: argocd-repo-server}
  # Opens the metrics port.
  - target: {kind: NetworkPolicy, name: argocd-repo-server-network-policy}
    patch: |-
      - op: add
        path: /spec/ingress/-
        value:
          from:
          - namespaceSelector: {}
          ports:
          - port: 8099
            protocol: TCP
