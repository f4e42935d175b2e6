name: crashed-local-fixed
target:
  command: [sh, -c, 'go build -o /tmp/draingauge-corpus-fixed fixed.go && HOST=127.0.0.1 exec /tmp/draingauge-corpus-fixed']
  workingDir: local
  ready: /
  preStop: sleep 3s
  grace: 10s
traffic:
  - {protocol: http1, path: /slow, rate: 10, connection: fresh}
steps:
  - rollout
