# nginx in front of the Service `web`. It never retries. The image is kind/image's.
apiVersion: v1
kind: ConfigMap
metadata: {name: proxy}
data:
  nginx.conf: |
    daemon off;
    error_log stderr;
    events {}
    http {
      access_log off;
      server {
        listen 8080;
        server_name shop.example;
        location / {
          proxy_pass http://web;
          proxy_connect_timeout 1s;
          proxy_next_upstream off;
        }
      }
      server {
        listen 8080 default_server;
        return 404;
      }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: proxy}
spec:
  selector:
    matchLabels: {app: proxy}
  template:
    metadata:
      labels: {app: proxy}
    spec:
      containers:
        - name: proxy
          image: real-servers:1
          imagePullPolicy: Never
          command: [nginx, -c, /config/nginx.conf]
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
          volumeMounts:
            - {name: config, mountPath: /config}
      volumes:
        - {name: config, configMap: {name: proxy}}
---
apiVersion: v1
kind: Service
metadata: {name: proxy}
spec:
  selector: {app: proxy}
  ports:
    - {name: http, port: 80, targetPort: 8080}
