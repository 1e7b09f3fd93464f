# What every-value.yaml adds to a Pod, with the API server's defaults.
sidecar:
  name: ytt-cmp
  image: registry.example.com/ytt-cmp@sha256:0000000000000000000000000000000000000000000000000000000000000000
  imagePullPolicy: Always
  env:
    - {name: AVP_AUTH_TYPE, value: k8s}
    - {name: AVP_K8S_ROLE, value: argocd}
    - {name: AVP_K8S_TOKEN_PATH, value: /etc/ytt-cmp/vault/token}
    - {name: AVP_MOUNT_PATH, value: auth/cluster}
    - {name: AVP_TYPE, value: directory}
    - {name: SSL_CERT_DIR, value: "/etc/ssl/certs:/etc/ytt-cmp/authorities"}
    - {name: VAULT_ADDR, value: "https://127.0.0.1:8200"}
    - {name: VAULT_NAMESPACE, value: platform}
    - {name: YTT_CMP_ALLOW_FETCH, value: "*=registry.example.com/packages,retail=git@git.example.com:retail"}
    - {name: YTT_CMP_ENABLE, value: "helm-ytt,show-env"}
    - {name: YTT_CMP_FETCH_REPOSITORIES, value: "true"}
    - {name: YTT_CMP_GIT_CACHE_SIZE, value: "500000000"}
    - {name: YTT_CMP_GIT_CREDENTIALS, value: /etc/ytt-cmp/git-secrets/monorepo}
    - name: YTT_CMP_HELM_CREDENTIALS
      value: /etc/ytt-cmp/helm-secrets/charts.example.com,/etc/ytt-cmp/helm/repositories.yaml
    - {name: YTT_CMP_HELM_REPOS, value: "https://charts.example.com,oci://registry.example.com"}
    - {name: YTT_CMP_MAX_PACKAGE_SIZE, value: 32Mi}
    - {name: YTT_CMP_PACKAGE_CACHE_SIZE, value: 256Mi}
    - {name: YTT_CMP_SECRET_DIR, value: /etc/ytt-cmp/secrets}
    - {name: YTT_CMP_SOPS_AGE_KEYS, value: "*=/etc/ytt-cmp/age/0,retail=/etc/ytt-cmp/age/1"}
    - {name: YTT_CMP_SOPS_KEY_TYPES, value: "age,hc_vault"}
    - {name: YTT_CMP_TOOL_CACHE_AGE, value: "3600"}
    - {name: YTT_CMP_TOOL_CACHE_SIZE, value: "0"}
    - name: YTT_CMP_VAULT_PATHS
      value: "*=secret/data/{project},retail=secret/data/retail,retail=secret/data/shared"
    - {name: YTT_CMP_HTTP_ADDR, value: "127.0.0.1:9000"}
    - {name: AWKWARD, value: "a \"quoted\" \\ <é🙂> {{ .Values }}\n\n'line'}) + [\t"}
    - {name: NODE, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}}
  envFrom: [{secretRef: {name: vault}}, {configMapRef: {name: proxy}}]
  ports: [{name: ytt-cmp-http, containerPort: 9000, protocol: TCP}]
  readinessProbe:
    httpGet: {path: /ready, port: ytt-cmp-http, scheme: HTTP}
    periodSeconds: 7
    timeoutSeconds: 5
    successThreshold: 1
    failureThreshold: 3
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {cpu: 1500m, memory: 2Gi}
  securityContext:
    runAsUser: 1000000
    runAsNonRoot: true
    readOnlyRootFilesystem: false
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
    seccompProfile: {type: RuntimeDefault}
  terminationMessagePath: /dev/termination-log
  terminationMessagePolicy: File
# The repo-server's own variables.
repoServer:
  - {name: ARGOCD_REPO_SERVER_PLUGIN_TAR_EXCLUSIONS, value: "[^.]*;.git/[^H]*"}
  - {name: ARGOCD_ASK_PASS_SOCK, value: /run/ytt-cmp-askpass/askpass.sock}
# The volume at each of the sidecar's paths.
mounts:
  /home/argocd/cmp-server/plugins: {emptyDir: {}}
  /tmp: {emptyDir: {sizeLimit: 1Gi}}
  /home/argocd/cmp-server/config: {configMap: {name: ytt-cmp-plugins, optional: true, defaultMode: 420}}
  /app/config/tls: {configMap: {name: argocd-tls-certs-cm, optional: true, defaultMode: 420}}
  /app/config/ssh: {configMap: {name: argocd-ssh-known-hosts-cm, optional: true, defaultMode: 420}}
  /run/ytt-cmp-askpass: {emptyDir: {}}
  /etc/ytt-cmp/git-secrets/monorepo: {secret: {secretName: monorepo, defaultMode: 420}}
  /opt/ytt-cmp/bin: {emptyDir: {}}
  /etc/ytt-cmp/authorities:
    projected:
      defaultMode: 420
      sources:
        - configMap: {name: company, items: [{key: ca.crt, path: 0.crt}]}
        - secret: {name: vault-tls, items: [{key: ca.crt, path: 1.crt}]}
  /etc/ytt-cmp/helm-secrets/charts.example.com: {secret: {secretName: charts.example.com, defaultMode: 420}}
  /etc/ytt-cmp/helm: {secret: {secretName: repositories, defaultMode: 420}}
  /etc/ytt-cmp/vault:
    projected:
      defaultMode: 420
      sources: [{serviceAccountToken: {path: token, audience: vault, expirationSeconds: 3600}}]
  /etc/ytt-cmp/age:
    projected:
      defaultMode: 420
      sources:
        - secret: {name: shared-age, items: [{key: age.agekey, path: "0"}]}
        - secret: {name: retail-age, items: [{key: keys.txt, path: "1"}]}
  /etc/ytt-cmp/secrets/retail/db: {secret: {secretName: retail-db, defaultMode: 420}}
  /etc/ytt-cmp/secrets/cloud:
    csi: {driver: secrets-store.csi.k8s.io, readOnly: true, volumeAttributes: {secretProviderClass: retail}}
  /scripts: {configMap: {name: scripts, defaultMode: 493}}
# The command that runs in each image.
binaries:
  "registry.example.com/helm:3": [cp, -f, /usr/bin/helm, /opt/ytt-cmp/bin/helm]
  "registry.example.com/sops:3": [cp, -f, /usr/bin/sops, /opt/ytt-cmp/bin/sops]
