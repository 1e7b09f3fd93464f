password: ENC[AES256_GCM,data:SoGHXUWkdnqUTNSx20o=,iv:hIlVtbhlOcazR2ltTRQU/wj98rsbVhvw5KbGX8UB3ys=,tag:BctXdhGxAs2ip7ixy4WLIA==,type:str]
replicas: ENC[AES256_GCM,data:hA==,iv:bq6Hr4k8JGH2+nSZKXml1Wpm6mxBPALZhnyS61qcBw4=,tag:PWTJdtCjsKe3j/uXqgqMjA==,type:int]
ratio: ENC[AES256_GCM,data:rLRi,iv:+R3q6nQqjYoVQdluK4xBqqEUPq/NtdbdJ/FbpMQndYQ=,tag:BEpNuUd+++WOLEVA6AEavw==,type:float]
debug: ENC[AES256_GCM,data:4aG5aw==,iv:16fiICMBQm9cBGT5VPjCl9F6gjWF7ebOT2pPITD2sTA=,tag:LzBi0VdfbSMf9ugnKeP2ng==,type:bool]
answer: ENC[AES256_GCM,data:tHNy,iv:cEom7SAHab/6ReQLot8376SUO/4oVzx8GxAivsAh/nM=,tag:WKWZo1MWIiDNuIlEoPZkNg==,type:str]
hosts:
    - ENC[AES256_GCM,data:KR4EioItfnZLaPR/Tw==,iv:1tciB4RB2EtVzBVY71cradJQkRFPHiHQt7/z1Z7Fu98=,tag:b2/thvFjlDOLtrQdKzt9qQ==,type:str]
    - ENC[AES256_GCM,data:9gM80NEg2IVeodSBGw==,iv:y86yLdAcnPIWNovZI+1QFA9Bfe+ehTUNWYrIB2W6xX8=,tag:8A8jmxXjnp548CK4/8lpbw==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBWRWRuWGhGTlFXcW5wdVBB
            cGZNRllxZDdTeXdVdXpaa0dXZ1R0WjJ5OWo0Cnp2ZVdKZjd5YzdrbVFzVkJCQ095
            eHR4cUYySEpZaHQyMDFpQS9nSkNMSlkKLS0tIFVxM0lKbjFURDZPcnBLWlFoT3lF
            Q1VYTzlHamFQbGNDek5uUnFNQTVPVUUKC/b+Ufm6iRR5gKaFvIC2lq+RrPFGmKHN
            U/u7Qj9znnPyYt/CYw3rXlTHZCP41fLu+uO9HWDMrt2Vyh0Jtr3qRw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1lljarsq6e3fx4ycyu3f27aawn6qlq58qw76w7yccxvwp8wn9yerq5crucq
    lastmodified: "2026-12-26T08:44:10Z"
    mac: ENC[AES256_GCM,data:dONQjRLW0nlImqCNAHMTIvMGqQzKMNIylawOnK1IJKDg2kLP+1mKFj25Eo/X+0s18t2SUJoKM8INvq3IMiqKGHw8fyDa8IZk/RI8iDxt5Tb9WWPMJh6ovlR0hnooB6JY+6WzvoJ1uMFbHZfRNVaxBhkBcvEavOsJRo9oSoaHAkU=,iv:t9cxdHIQtnfP7VEWtaXUnpmCQTP/3qUCaNoJRc+KrGc=,tag:jvbI5VvnTLhlYbEK6aBnvg==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
