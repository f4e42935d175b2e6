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
