# Claim: A sleep alone protects keep-alive, HTTP/2 and WebSocket clients.
# The same half-second request goes over fresh, pooled and HTTP/2 connections to a server with no drain.
target:
  manifests: [manifests/exits-at-once.yaml, ../manifests/service.yaml]
  workload: deployment/web
  preStop: sleep 3s
traffic:
  - {name: fresh, path: "/slow?ms=500", rate: 20, connection: fresh}
  - {name: pooled, path: "/slow?ms=500", rate: 20, connection: pooled}
  - {name: http2, protocol: http2, path: "/slow?ms=500", rate: 20}
  - {name: websocket, protocol: websocket, path: /ws, streams: 10}
steps:
  - rollout
