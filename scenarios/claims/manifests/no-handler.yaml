# Python's own web server sets no handler for SIGTERM.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      terminationGracePeriodSeconds: 6
      containers:
        - name: web
          image: real-servers:1
          imagePullPolicy: Never
          command: [python3, -m, http.server, '8080', --directory, /srv]
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
