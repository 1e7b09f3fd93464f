# What app/ytt-cmp.yaml replaces.
apiVersion: vendir.k14s.io/v1alpha1
kind: Config
directories:
  - path: app/_ytt_lib
    contents:
      - path: platform
        git:
          url: https://git.example.com/platform.git
          refSelection:
            semver: {constraints: ">=1.4.0 <2.0.0"}
        includePaths: [ytt/**/*]
        newRootPath: ytt
