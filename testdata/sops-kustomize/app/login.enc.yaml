apiVersion: ENC[AES256_GCM,data:8Ko=,iv:uz1x/rtBNnEs9jdVwOBtCJR6L6L09tHfyVlwIOQJhxE=,tag:hIQMz0KMcIOa1bqFlbwCVw==,type:str]
kind: ENC[AES256_GCM,data:TK5/mBUR,iv:iHlgMm1/WliQR8Bo0HamaWG+Qq9VvfgRL2Q4CAxw0FI=,tag:lHT2bNPWwO0NcuQHU7YgWg==,type:str]
metadata:
    name: ENC[AES256_GCM,data:0EguvE4=,iv:t98coDx9Jtwe76Xv/T5PXiD+jzO0t/JJyb1czCtXQgM=,tag:Jf/qXgxDGGPM6PFw2FXiNw==,type:str]
stringData:
    password: ENC[AES256_GCM,data:fsrJQ3hOLgLL,iv:VS7/BzJtcdlEvfB572iXbuuTZhF7mgflj48krZYH/2o=,tag:OQCR8fjTYZJHk1W6Qej++w==,type:str]
    pin: ENC[AES256_GCM,data:SVNB5Q==,iv:YckGL5i5LxuKDnGS8wCa1D8B2mfYpCAa5zoXI2Uuayo=,tag:677mmJhjOrKnHIGNOCltCQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBJczJYRFQrRnAyU1V2blJm
            RFFTMUdTZnYyL3RMNnBtT3RROTJ6RzFqYlNVCkludG1qeEVBQXhTOG83VlIwTkhn
            TjhYQ1dhcm53Z0lkUkpJOG9XY3Q5UmMKLS0tIHQ1UFZDY1lSYUNBaThTUnJiUXA0
            WERkSnlxSSttcEhpdzdZV202WHYvd0UKMIuy83SceYjpWU3Ouj6b9YQ/RT2cJWU8
            30xzCDwus1lCMA6MG2ZULUjgTLPdHbIojn/9zVLzzkQDY2LzijD98w==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1lljarsq6e3fx4ycyu3f27aawn6qlq58qw76w7yccxvwp8wn9yerq5crucq
    lastmodified: "2026-12-26T08:44:11Z"
    mac: ENC[AES256_GCM,data:9MKsKzvwUBCbtEr0IIYbdAleYctfuYSiWyCIfU3Gr1EyEkT4NJ1vFI2H/f0maFgXDNSnzLyXyJQvQta23oYyFYYDh5bmxw9objyibEUHHIiulmnBKPfcIgCSqcLb24IIecR19HCYToc6/U1wRs4O5kFa8Iog6P/rOva3TWcSQwM=,iv:DZRQ67xkIf3mbmLiFV7sFKRnOMOI/BrRW0n158U149Q=,tag:tPh7gcC2s0GQZp8o/M8REg==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
