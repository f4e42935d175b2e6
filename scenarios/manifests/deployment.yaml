# The sample server. It drains correctly, but has no preStop hook.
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
      terminationGracePeriodSeconds: 10
      containers:
        - name: web
          image: draingauge
          args: [sample, --tcp-port, '9000']
          readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 1}
