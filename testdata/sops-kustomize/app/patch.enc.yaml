apiVersion: v1
kind: Secret
metadata:
    name: login
stringData:
    added: ENC[AES256_GCM,data:XAyKZWiGLSOQFZA=,iv:qwd+05XGBqU5+zD4y3kNZcsYTzE9KGVZCohIIOoZoNQ=,tag:x443bIg6aaGahYh6VcOO0Q==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBQaW54U09jQXBQd25wZlBa
            S25KOGZQM2lURjFLSVdONkttdzlNSXp1NVJJCnF2bklvaTJGdldMcFJ5cTRZaFhs
            elRFbUZmb09ZMzVBc29XbmoxZGNlYmcKLS0tIDREeUkxQmZlYXk5eTBxaFFYVVNU
            Z3hYNVRFb2NKNUZOcUdrVlBYbjFyY3cK03QrJjLmX9WTx6awUdJJkyzlZIPZTOoV
            N1t0+/LcUUPSm8Sh+UxWTyIRA/pRDsVCf8DIKsODL5bVJga0fA4Wag==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1lljarsq6e3fx4ycyu3f27aawn6qlq58qw76w7yccxvwp8wn9yerq5crucq
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-26T08:44:11Z"
    mac: ENC[AES256_GCM,data:X/YpQw5rLuyMw1kdfgVy/GhicNFyFNCkVmmc/oSsMCFPeYR+WHDGWkgNpN/+ZvCChIjz2Dx4dr/lEagqAnORYCz7ZKnU4YViD2W6lBzFOhpz9sMPDgR9cS/dmE6vxqaRJtmilbwC/p5XHW6sVTMgzuRVgwIklXo/AVMxITXDAy8=,iv:7MkHr4zN7P8z2Hw8qNd7P9xdrU26EEy7sSzH0sXAAVo=,tag:WpLZSgpnZOgREWzvw0wkpA==,type:str]
    version: 3.13.1
