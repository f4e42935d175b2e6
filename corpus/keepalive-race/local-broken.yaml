name: keepalive-race-local-broken
target:
  command: [node, broken.js]
  workingDir: local
  ready: /
  preStop: sleep 3s
  grace: 12s
traffic:
  - {protocol: http1, method: POST, path: /, rate: 150, connection: pooled}
steps:
  - rollout
