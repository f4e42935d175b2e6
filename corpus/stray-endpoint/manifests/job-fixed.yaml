apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  ttlSecondsAfterFinished: 0
  template:
    metadata:
      labels:
        app: web-migrate
    spec:
      restartPolicy: Never
      containers:
      - name: migrate
        image: real-servers:1
        imagePullPolicy: Never
        command: [sleep, '4']
