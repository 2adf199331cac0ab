path: /healthz
intervalSeconds: 10
