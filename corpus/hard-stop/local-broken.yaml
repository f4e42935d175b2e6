name: hard-stop-local-broken
target:
  command: [/usr/sbin/haproxy, -W, -db, -f, haproxy.cfg]
  workingDir: local
  pid1: true
  ready: /
  preStop: sleep 3s
  grace: 10s
traffic:
  - {protocol: http1, path: /slow, rate: 10, connection: fresh}
steps:
  - rollout
