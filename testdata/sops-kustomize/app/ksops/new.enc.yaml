apiVersion: v1
kind: Secret
metadata:
    name: hashed
    annotations:
        kustomize.config.k8s.io/needs-hash: "true"
stringData:
    password: ENC[AES256_GCM,data:5shzzzz0jimdlaJ1aQ==,iv:IQyeX37Tct28cmG4effsF/6kUo8wYJuXqB/UTNmj5vs=,tag:2KTw5pxtetV8ElUFO/ZJzg==,type:str]
    answer: ENC[AES256_GCM,data:PnLI,iv:7Ok2uN4JIJ47d6YpVfEJpA2WsypvXvdqFVNlFATYvPk=,tag:x3saEW8OLToKUAB5Ei3nsg==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBKNU9CVUkzL2I3bCtnRXMz
            bDhkWkdyMnNhWEFzbDhhUkRES0x4ZGV4RjMwCjNDY2dNRGxFTzJqcHpaMlJuRkZH
            SFJ6SEFnaDlYZXUvMTRaV0dKR3RzN0EKLS0tIDJoYlUvVHJLS3pPSnppY0lEYmVr
            bU5RMU5QT3hkT0pKWHAwdmJFTExRR28KKYft2nFrcqiRP4L7qUeeOt6L3s1QBf6M
            GjS504WDsjN9S6gW2w0CzxEf4SZRKWjERgLQTsSMsNBjvrSfPxEpMA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1lljarsq6e3fx4ycyu3f27aawn6qlq58qw76w7yccxvwp8wn9yerq5crucq
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-26T08:44:11Z"
    mac: ENC[AES256_GCM,data:AlWa5Qz+mKRsGyvzlljtSqHbf4PDt1MsxOOgZ2bdfenglds/5Cp7Qs3ksbag8G3eRJ0G8AIuR4jy9RGpmQST0rPO82a8W45AqfkEBk5rE54bTc1bQDiEwF2SR+XvOsmO82HaGPL+SqKFVGr9A4FHNzV/4PfynFkAOxfsJTDg5TY=,iv:+ZgpYwfICxcHc3Bx8lfYIbC6ES+oWV55cwsabF9o2dM=,tag:FW+U8dHHhH9GQsPR9tTt8g==,type:str]
    version: 3.13.1
