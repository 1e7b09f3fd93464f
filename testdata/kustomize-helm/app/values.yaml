host: www.example.com
