apiVersion: v1
kind: ConfigMap
metadata:
  name: web
data:
  nginx.conf: |
    daemon off;
    pid /tmp/nginx.pid;
    error_log stderr notice;
    events {}
    http {
      access_log off;
      limit_req_zone $server_port zone=all:1m rate=500r/s;
      server {
        listen 8080;
        root /app;
        location = / { return 200 "ok\n"; }
        location = /nginx.conf { limit_req zone=all burst=200 nodelay; }
      }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      terminationGracePeriodSeconds: 10
      containers:
      - name: web
        image: real-servers:1
        imagePullPolicy: Never
        command: [nginx, -c, /app/nginx.conf]
        workingDir: /app
        ports:
        - containerPort: 8080
        readinessProbe:
          httpGet:
            path: /
            port: 8080
          periodSeconds: 1
        lifecycle:
          preStop:
            sleep:
              seconds: 3
        volumeMounts:
        - name: app
          mountPath: /app
      volumes:
      - name: app
        configMap:
          name: web
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector:
    app: web
  ports:
  - port: 80
    targetPort: 8080
