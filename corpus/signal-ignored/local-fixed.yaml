name: signal-ignored-local-fixed
target:
  command: [sh, fixed.sh]
  workingDir: local
  env: {PYTHONDONTWRITEBYTECODE: '1'}
  pid1: true
  ready: /
  preStop: sleep 3s
  grace: 8s
traffic:
  - {protocol: http1, path: /slow, rate: 10, connection: pooled}
steps:
  - rollout
