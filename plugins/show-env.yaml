# Renders a ConfigMap of what the Application sent to the plugin.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: show-env
spec:
  steps:
    - ytt:
        inline:
          show-env.yaml: |
            #@ load("@argocd:app", "app")
            #@ load("@ytt:json", "json")
            #@ load("@ytt:struct", "struct")
            apiVersion: v1
            kind: ConfigMap
            metadata:
              name: #@ (app.name.split("_")[-1] or "app") + "-env"
            #@ data = {
            #@   "ARGOCD_APP_NAME": app.name,
            #@   "ARGOCD_APP_NAMESPACE": app.namespace,
            #@   "ARGOCD_APP_PROJECT_NAME": app.project,
            #@   "ARGOCD_APP_REVISION": app.revision,
            #@   "ARGOCD_APP_SOURCE_REPO_URL": app.repo_url,
            #@   "ARGOCD_APP_SOURCE_PATH": app.path,
            #@   "ARGOCD_APP_SOURCE_TARGET_REVISION": app.target_revision,
            #@   "parameters": json.encode(struct.decode(app.parameters)),
            #@   "KUBE_VERSION": app.kube_version,
            #@   "KUBE_API_VERSIONS": ",".join(app.kube_api_versions),
            #@ }
            #@ for name, value in struct.decode(app.env).items():
            #@   data["ARGOCD_ENV_" + name] = value
            #@ end
            data: #@ data
