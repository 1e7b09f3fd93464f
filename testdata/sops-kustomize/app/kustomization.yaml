namePrefix: shop-
resources: [base, login.enc.yaml, pod.yaml]
patches:
  - path: patch.enc.yaml
secretGenerator:
  - name: files
    envs: [db.env]
    files: [cache.ini, keystore.bin, token.enc.json]
generators: [ksops.yaml]
