steps:
  - fetch:
      image: registry.example.com/packages/shop:1.2
      into: shop
  - ytt:
      files: [shop/config]
      valuesFiles: [values.yml]
  - kbld:
      files: [shop/.imgpkg/images.yml, "-"]
      imagesAnnotation: false
