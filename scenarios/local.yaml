# No cluster: two real processes, stopped as the kubelet would stop them. Without preStop, it fails.
# Verdict: pass
target:
  command: [draingauge, sample]
  ready: /ready
  routingLag: 1s
  preStop: sleep 2s
  grace: 10s
traffic:
  - {name: fresh, rate: 100, connection: fresh}
  - {name: pooled, path: "/slow?ms=200", rate: 25, connection: pooled}
  - {name: chat, protocol: websocket, path: /ws, streams: 10}
steps:
  - rollout
