# The sample server on every node. A node's new pod is ready before its old one stops.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: web}
spec:
  updateStrategy:
    rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      terminationGracePeriodSeconds: 10
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists}
      containers:
        - name: web
          image: draingauge
          args: [sample]
          readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 1}
