name: hook-overrun-local-broken
target:
  command: [node, server.js]
  workingDir: local
  ready: /
  preStop:
    exec:
      command: [sleep, '12']
  grace: 8s
traffic:
  - {protocol: http1, path: /slow, rate: 10, connection: pooled}
steps:
  - rollout
