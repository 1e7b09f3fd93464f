apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-env
data:
  ARGOCD_APP_NAME: shop
  ARGOCD_APP_NAMESPACE: shop
  ARGOCD_APP_PROJECT_NAME: default
  ARGOCD_APP_REVISION: ""
  ARGOCD_APP_SOURCE_REPO_URL: https://git.example.com/deploy.git
  ARGOCD_APP_SOURCE_PATH: testdata/show-env
  ARGOCD_APP_SOURCE_TARGET_REVISION: main
  parameters: '{"helm-version":"1.2.3"}'
  KUBE_VERSION: ""
  KUBE_API_VERSIONS: ""
  ARGOCD_ENV_GREETING: 'hello: shop'
