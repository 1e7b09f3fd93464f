apiVersion: v1
kind: Secret
metadata:
    name: merged
    namespace: shop
    labels:
        tier: web
    annotations:
        kustomize.config.k8s.io/behavior: merge
        kustomize.config.k8s.io/needs-hash: "true"
        note: kept
data:
    changed: ENC[AES256_GCM,data:8ABUZVhZ+dU=,iv:1vfxz5BuxP1vbtF/HHbBTZvQWiTd2W5/qHYMzlNgLHI=,tag:uq1sOdbOrU1Uc/yct1IR8A==,type:str]
stringData:
    added: ENC[AES256_GCM,data:4H2C+A==,iv:ybXkqCXxOAGy19Sb6aGHuQGSMRSox3zP/ehK0dIFrBA=,tag:m9xkQMTF8j4Iru0vYk0j5g==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSB5aHU4UzhjcmI5YlFiU3I2
            RmRRSnlqTWRlL1BYSjNMYUdHWlVTM2NRRWlJCmV0NlNWNWJkMVVhckkwQXgyV2hx
            Z0JqUmYzY1RtZmNXaVlGSUZUbSthYWMKLS0tIGRJb1N2allvSWoyS1VsaFRNakFi
            d3gzZ2tUd3c0eTFxNGQ0VEZkR0xvZlkKD2BiqPOPOBQ03ZryGmaMNIi8IlLOldlg
            u+DFSSlV3rSbEjP0iCKWxc7VQdvz/X+aMdiqPS+hIV9m/U9E+Yqr+g==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1lljarsq6e3fx4ycyu3f27aawn6qlq58qw76w7yccxvwp8wn9yerq5crucq
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-26T08:44:11Z"
    mac: ENC[AES256_GCM,data:b9SXPyU90g+6ZC9dcxEP1lmTGx+1+S/wqgiEPZjl+k/3XXUzcer1jyysb1ZWPletue2L55KEANTi5PssyGU29RlEU+3y0+3TmMJPbtTIPXTZi9ni1YJ+0rKLbYvkCCbYsNXkqLJX6EQAc67+3uaaWYr2KLrA4ion2pN/xa7nlLg=,iv:EbBcWhZu/a2eP3IpDz3QHCzHSkt1KZ/nah8pYvASsAM=,tag:CCZOa5RmPriei5nhjamPVw==,type:str]
    version: 3.13.1
---
apiVersion: v1
kind: Secret
metadata:
    name: replaced
    namespace: shop
    annotations:
        kustomize.config.k8s.io/behavior: replace
type: kubernetes.io/basic-auth
stringData:
    password: ENC[AES256_GCM,data:ph7jj3nzJvFFs/zJ5eQ=,iv:XvpmMjej1Ea0K5tTGXmMAFNN/Er9VI+CUzWbPU1J9U4=,tag:+XUsCzKpu3RjyXIN6LsO1Q==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSB5aHU4UzhjcmI5YlFiU3I2
            RmRRSnlqTWRlL1BYSjNMYUdHWlVTM2NRRWlJCmV0NlNWNWJkMVVhckkwQXgyV2hx
            Z0JqUmYzY1RtZmNXaVlGSUZUbSthYWMKLS0tIGRJb1N2allvSWoyS1VsaFRNakFi
            d3gzZ2tUd3c0eTFxNGQ0VEZkR0xvZlkKD2BiqPOPOBQ03ZryGmaMNIi8IlLOldlg
            u+DFSSlV3rSbEjP0iCKWxc7VQdvz/X+aMdiqPS+hIV9m/U9E+Yqr+g==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1lljarsq6e3fx4ycyu3f27aawn6qlq58qw76w7yccxvwp8wn9yerq5crucq
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-26T08:44:11Z"
    mac: ENC[AES256_GCM,data:b9SXPyU90g+6ZC9dcxEP1lmTGx+1+S/wqgiEPZjl+k/3XXUzcer1jyysb1ZWPletue2L55KEANTi5PssyGU29RlEU+3y0+3TmMJPbtTIPXTZi9ni1YJ+0rKLbYvkCCbYsNXkqLJX6EQAc67+3uaaWYr2KLrA4ion2pN/xa7nlLg=,iv:EbBcWhZu/a2eP3IpDz3QHCzHSkt1KZ/nah8pYvASsAM=,tag:CCZOa5RmPriei5nhjamPVw==,type:str]
    version: 3.13.1
---
apiVersion: v1
kind: ConfigMap
metadata:
    name: settings
    namespace: shop
    annotations:
        kustomize.config.k8s.io/behavior: merge
data:
    added: ENC[AES256_GCM,data:MKw=,iv:DHZZfyn1juuDIBhWtjTP0HqiwnVMBHXUrwlG71iAwE8=,tag:cheUHBcp/GizYlHH9ujVgA==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSB5aHU4UzhjcmI5YlFiU3I2
            RmRRSnlqTWRlL1BYSjNMYUdHWlVTM2NRRWlJCmV0NlNWNWJkMVVhckkwQXgyV2hx
            Z0JqUmYzY1RtZmNXaVlGSUZUbSthYWMKLS0tIGRJb1N2allvSWoyS1VsaFRNakFi
            d3gzZ2tUd3c0eTFxNGQ0VEZkR0xvZlkKD2BiqPOPOBQ03ZryGmaMNIi8IlLOldlg
            u+DFSSlV3rSbEjP0iCKWxc7VQdvz/X+aMdiqPS+hIV9m/U9E+Yqr+g==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1lljarsq6e3fx4ycyu3f27aawn6qlq58qw76w7yccxvwp8wn9yerq5crucq
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-26T08:44:11Z"
    mac: ENC[AES256_GCM,data:b9SXPyU90g+6ZC9dcxEP1lmTGx+1+S/wqgiEPZjl+k/3XXUzcer1jyysb1ZWPletue2L55KEANTi5PssyGU29RlEU+3y0+3TmMJPbtTIPXTZi9ni1YJ+0rKLbYvkCCbYsNXkqLJX6EQAc67+3uaaWYr2KLrA4ion2pN/xa7nlLg=,iv:EbBcWhZu/a2eP3IpDz3QHCzHSkt1KZ/nah8pYvASsAM=,tag:CCZOa5RmPriei5nhjamPVw==,type:str]
    version: 3.13.1
