name: hook-overrun-local-fixed
target:
  command: [node, server.js]
  workingDir: local
  ready: /
  preStop:
    exec:
      command: [sleep, '3']
  grace: 8s
traffic:
  - {protocol: http1, path: /slow, rate: 10, connection: pooled}
steps:
  - rollout
