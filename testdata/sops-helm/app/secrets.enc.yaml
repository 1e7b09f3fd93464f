password: ENC[AES256_GCM,data:GhOuWFbQhgf26y0jvzE=,iv:iIJw7uXfR66TefK15+ZCUV2bXqaTf3oPstLv/QXSXDg=,tag:jnjtyPHikw8+NcXHQXOdRw==,type:str]
replicas: ENC[AES256_GCM,data:Cg==,iv:Qryj3TQKBNfSkdSyuGFexr4L4FIxOy+grMolbdSJlBQ=,tag:oBKqpNd07oYT5k9OIJu9Yw==,type:int]
ratio: ENC[AES256_GCM,data:/Akh,iv:+Aa1iM4t2+SzIiSIuZWkhW9NJRcOJF/2uZmtxqrZUo4=,tag:f4QNJwoII2N0U2Ka8AkG1A==,type:float]
debug: ENC[AES256_GCM,data:bpOsdw==,iv:7Z9V7WRsTE+lDNIDATonfDtgYGrSTzBRQWo0mQxB0aU=,tag:iVffpO+EVXYife/TdBRuJA==,type:bool]
answer: ENC[AES256_GCM,data:y04D,iv:D2PRKyK6r+n/cVYdJlAzcZsLq81IBE9GsKZbh/sXUlI=,tag:hwRAHKWkH1hSr0syNM88+A==,type:str]
hosts:
    - ENC[AES256_GCM,data:9Lsjh6h5QEB2YsmK3w==,iv:SIbXoPY3EtZIri+OYTnMyfT3PT4Ft8gbQasolq+2sUE=,tag:+UqXU06dD9EAyKZ+MNe8Gw==,type:str]
    - ENC[AES256_GCM,data:vVKqOE+uckVy3VN+oQ==,iv:t+DYr7h+Ir92j8o8DIllQRlM5Azmu3Li7CS3kaLLk6s=,tag:SkluZ5JrWLd/Tppgyrrz2w==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBJckxxbFEwd1g1Mlk3Vk5k
            QmV2SVVGWURiOWtybWZZU0NFOHh3bGw5UGtrClRLMkQyV25oUm5nL0JYWDdBSTBa
            Zmt5TmFxeVBuL1hPamt2RHI1ampmejAKLS0tIGx5UTZHMDNJMnNsd09Ed1R1aGRP
            VmJEV1VzNEhNeUhva1J0ZXBBV0VqREUKAGjo5vWr97v86dxrPmZDaAoGdTZP+QoH
            8c9SRbq0qzHh81YPSS5ZDWfXS1gRZEVzjo+dTqUZ4/36bFWiLUtoWA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1lljarsq6e3fx4ycyu3f27aawn6qlq58qw76w7yccxvwp8wn9yerq5crucq
    lastmodified: "2026-12-26T08:44:10Z"
    mac: ENC[AES256_GCM,data:cAnhWbfEzlqgu0/nwp5aRvyxx1k87K+vwl5mZ0OVwAcUgoXSNmucqUp8w9mo09wXIfzOoT51Uuzf7hLjsfiMd5hOk7jL66Y8YcsDIO/vj/xWiygnJmsji+1Kyp7t3xpnyit0pA1CC39yYJlBPOHXGiLdaIPteBHWHakj7+cjohU=,iv:kGk7h0wtfQW6mRD13DXWWuPevYC4yvh1xIqa/cT7iAE=,tag:allN3Gc0/pMAOtRPIjAHrA==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
