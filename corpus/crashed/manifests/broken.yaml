apiVersion: v1
kind: ConfigMap
metadata:
  name: web
data:
  main.go: |
    package main

    import (
      "context"
      "log"
      "net/http"
      "os"
      "os/signal"
      "syscall"
      "time"
    )

    func main() {
      http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
        if r.URL.Path == "/slow" {
          time.Sleep(5 * time.Second)
        }
        w.Write([]byte("ok\n"))
      })
      server := &http.Server{Addr: os.Getenv("HOST") + ":" + os.Getenv("PORT")}
      stopping, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
      drained := make(chan struct{})
      go func() {
        <-stopping.Done()
        server.Shutdown(context.Background())
        close(drained)
      }()
      log.Fatal(server.ListenAndServe())
    }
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
      terminationGracePeriodSeconds: 10
      containers:
      - name: web
        image: real-compilers:1
        imagePullPolicy: Never
        command: [sh, -c, 'GOCACHE=/tmp/cache go build -o /tmp/server main.go && exec /tmp/server']
        env:
        - name: PORT
          value: '8080'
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
