host: <path:secret/data/shop#host>
password: <path:secret/data/shop#password>
