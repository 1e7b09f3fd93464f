apiVersion: imgpkg.carvel.dev/v1alpha1
kind: ImagesLock
images:
  - image: registry.example.com/shop@sha256:8d9001d32c6a703d95921a77115050f33dd823d3f1730bd35215dcbecad6dc20
    annotations:
      kbld.carvel.dev/id: shop:1.2
