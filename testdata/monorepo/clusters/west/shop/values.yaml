host: shop.example.net
