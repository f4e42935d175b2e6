apiVersion: v1
kind: ConfigMap
metadata:
  name: web
data:
  server.js: |
    const http = require('http');

    const server = http.createServer((req, res) => {
      setTimeout(() => {
        if (!server.listening) res.setHeader('Connection', 'close');
        res.end('ok\n');
      }, req.url === '/slow' ? 6000 : 0);
    });
    server.listen(8080);

    process.on('SIGTERM', () => {
      server.close(() => process.exit(0));
      server.closeIdleConnections();
    });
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
      terminationGracePeriodSeconds: 5
      containers:
      - name: web
        image: real-servers:1
        imagePullPolicy: Never
        command: [node, server.js]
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
