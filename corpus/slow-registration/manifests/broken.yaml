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
      server {
        listen 8080;
        location / { return 200 "ok\n"; }
        location = /healthy { root /tmp; log_not_found off; }
      }
    }
  haproxy.cfg: |
    global
      maxconn 1000
      nbthread 1
    resolvers cluster
      parse-resolv-conf
      timeout resolve 500ms
      hold nx 500ms
      hold valid 500ms
    listen web
      bind :8080
      mode http
      option httpchk GET /healthy
      timeout connect 1s
      timeout client 30s
      timeout server 30s
      server-template web 6 "web.${NAMESPACE}.svc.cluster.local:8080" resolvers cluster init-addr none check inter 200ms fall 1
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
      maxSurge: 2
      maxUnavailable: 0
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      terminationGracePeriodSeconds: 15
      containers:
      - name: web
        image: real-servers:1
        imagePullPolicy: Never
        # The proxy's health check passes 10 s later than the readiness probe, as with a load balancer's threshold.
        command: [sh, -c, '(sleep 10; touch /tmp/healthy) & exec nginx -c /app/nginx.conf']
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
              seconds: 5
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
  clusterIP: None
  selector:
    app: web
  ports:
  - port: 8080
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: proxy
spec:
  selector:
    matchLabels:
      app: proxy
  template:
    metadata:
      labels:
        app: proxy
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: proxy
        image: real-servers:1
        imagePullPolicy: Never
        command: [haproxy, -W, -db, -f, /app/haproxy.cfg]
        env:
        - name: NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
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
  name: proxy
spec:
  selector:
    app: proxy
  ports:
  - port: 80
    targetPort: 8080
