# The sample server, as a StatefulSet.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: web}
spec:
  replicas: 2
  serviceName: web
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
          args: [sample]
          readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 1}
