# Every protocol through one rollout. To watch it fail, add --no-close-frame or --on-signal=exit to the server's
# arguments.
# Verdict: pass
target:
  manifests: [manifests/deployment.yaml, manifests/service-two-ports.yaml]
  workload: deployment/web
  port: http
  preStop: sleep 3s
traffic:
  - {name: fresh, protocol: http1, rate: 50, connection: fresh}
  - {name: pooled, protocol: http1, rate: 25, connection: pooled}
  - {name: long-poll, protocol: http1, path: "/slow?ms=3000", streams: 10}
  - {name: http2, protocol: http2, path: "/slow?ms=500", rate: 25}
  - {name: grpc, protocol: grpc, rate: 25}
  - {name: grpc-watch, protocol: grpc-stream, streams: 10}
  - {name: websocket, protocol: websocket, path: /ws, streams: 10, message: hello, interval: 500ms}
  - {name: sse, protocol: sse, path: /events, streams: 10}
  - {name: tcp, protocol: tcp, route: {url: "tcp://web:9000"}, streams: 10, message: hello, interval: 500ms}
steps:
  - rollout
require: [routing, inFlight, keepalive, streams]
