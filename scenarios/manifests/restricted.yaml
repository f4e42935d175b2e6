# A Node server in a namespace that enforces the restricted Pod Security Standard. The image is kind/image's.
apiVersion: v1
kind: Namespace
metadata:
  name: restricted-example
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: restricted-example}
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      terminationGracePeriodSeconds: 10
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: web
          image: real-servers:1
          imagePullPolicy: Never
          command: [node, -e]
          args:
            - |
              const server = require('http').createServer((request, response) => {
                response.setHeader('x-pod', process.env.HOSTNAME);
                response.end('ok');
              });
              server.listen(8080);
              process.on('SIGTERM', () => server.close(() => process.exit(0)));
          readinessProbe: {httpGet: {path: /, port: 8080}, periodSeconds: 1}
          lifecycle:
            preStop: {sleep: {seconds: 3}}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: restricted-example}
spec:
  selector: {app: web}
  ports:
    - {name: http, port: 80, targetPort: 8080}
