# What app/ytt-cmp.yaml replaces. The Secret's content is now app/values.yml.
apiVersion: kappctrl.k14s.io/v1alpha1
kind: App
metadata:
  name: shop
spec:
  serviceAccountName: deployer
  fetch:
    - imgpkgBundle: {image: "registry.example.com/packages/shop:1.2"}
  template:
    - ytt:
        paths: [config]
        valuesFrom:
          - secretRef: {name: shop-values}
    - kbld:
        paths: [.imgpkg/images.yml, "-"]
  deploy:
    - kapp: {}
