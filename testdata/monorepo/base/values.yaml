replicas: ${REPLICAS:-1}
host: ${ARGOCD_APP_NAME}.${DOMAIN}
password: <path:secret/data/${CLUSTER}/shop#password>
