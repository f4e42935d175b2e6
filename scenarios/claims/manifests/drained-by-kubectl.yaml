# The sample server, with a label that keeps kubectl drain to its pods.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web, claim: drain-force-skips-grace}
    spec:
      terminationGracePeriodSeconds: 10
      containers:
        - name: web
          image: draingauge
          args: [sample]
          readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 1}
