# As under-shell.yaml, but the shell hands PID 1 to gunicorn.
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
          command: [sh, -c, 'echo starting; exec gunicorn --bind 0.0.0.0:8080 wsgiref.simple_server:demo_app']
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
