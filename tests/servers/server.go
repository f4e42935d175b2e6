// Go's server, which stops with Shutdown, or with Close.
package main

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	stopping, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	http.HandleFunc("/", func(response http.ResponseWriter, _ *http.Request) { io.WriteString(response, "ok\n") })
	server := http.Server{Addr: os.Getenv("HOST") + ":" + os.Getenv("PORT")}
	go server.ListenAndServe()
	<-stopping.Done()
	if os.Getenv("STOP") == "hard" {
		server.Close()
	} else {
		server.Shutdown(context.Background())
	}
}
