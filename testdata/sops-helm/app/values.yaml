replicas: 1
salt: ENC[AES256_GCM,data:M6Ptkn+dHNlTyHkF,iv:j6IXqqY+bybbMLUPgUygj4HpBjjDl/vYraumx5xyTNQ=,tag:g/XkNi/Tz2iY09DYxKbnIw==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBQcEhyUGR0NkJ5N1EzUU1K
            djNwOXFRcDkzMkNiZ3pHVnBVc1NjTEpFdEY4CnJJRmxoT2NaVlMxdTkrZUpGWndE
            M0RJalRkb2wzdlZXU3JScmdSTmdwLzAKLS0tIDRnVVZTVTlNN2N1TFZGVkg1OWsw
            L0xWOGJJdVY2aXdMUjVuNUxvVDZUZU0KoWbY+6dj/6cT/3d+XQTwSqTzmEEqrTuc
            fwyfFouMx6WrMvH4Xwi3eAjFw07kcSnLZBl+h0qVpj/FlYuhVcUjxQ==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1lljarsq6e3fx4ycyu3f27aawn6qlq58qw76w7yccxvwp8wn9yerq5crucq
    encrypted_regex: ^salt$
    lastmodified: "2026-12-26T08:44:11Z"
    mac: ENC[AES256_GCM,data:+FB7Z3Y2beQHJ837gtwssaqgVuPudtlbKmtyJ+lWDCLnsvi0+aG9gKKwfBKc4wykA1PNoRD35emDLbvU6dbpHpqvSv2om9jTdfWyMm4z6jGC6L2zEWab/+OsRfzl6eGNDVM9qSKY/KDhyrOoJrhBSpiRftIgICxwgdzWu7tpOn0=,iv:Nlw+6nNEfs+cJllY+ZYObMIN63jaPJp9YVKTotWVLxs=,tag:OuUzvHDWD23pHjeogrsFGw==,type:str]
    version: 3.13.1
