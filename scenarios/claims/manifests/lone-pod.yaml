# One sample server, whose replacement is slow to start.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      terminationGracePeriodSeconds: 15
      containers:
        - name: web
          image: draingauge
          args: [sample, --start-delay, 4s]
          readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 1}
