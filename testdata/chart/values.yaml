replicas: 1
host: shop.example.com
password: ""
