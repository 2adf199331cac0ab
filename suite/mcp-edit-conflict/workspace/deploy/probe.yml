path: /health
intervalSeconds: 10
