name: no-goaway-local-broken
target:
  command: [node, broken.js]
  workingDir: local
  preStop: sleep 3s
  grace: 8s
traffic:
  - {protocol: http2, path: /slow, rate: 20, connection: pooled}
steps:
  - rollout
