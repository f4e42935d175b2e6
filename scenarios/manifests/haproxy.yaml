# HAProxy in front of the Service `web`. It retries what fails. The image is kind/image's.
apiVersion: v1
kind: ConfigMap
metadata: {name: proxy}
data:
  haproxy.cfg: |
    global
      maxconn 1000
      nbthread 1
    listen web
      bind :8080
      mode http
      option http-server-close
      timeout connect 500ms
      timeout client 30s
      timeout server 30s
      retries 10
      retry-on all-retryable-errors
      server web web:80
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
          command: [haproxy, -W, -db, -f, /config/haproxy.cfg]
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
