name: crashed-local-broken
target:
  command: [sh, -c, 'go build -o /tmp/draingauge-corpus-broken broken.go && HOST=127.0.0.1 exec /tmp/draingauge-corpus-broken']
  workingDir: local
  ready: /
  preStop: sleep 3s
  grace: 10s
traffic:
  - {protocol: http1, path: /slow, rate: 10, connection: fresh}
steps:
  - rollout
