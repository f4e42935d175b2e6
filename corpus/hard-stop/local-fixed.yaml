name: hard-stop-local-fixed
target:
  command: [/usr/sbin/haproxy, -W, -db, -f, haproxy.cfg]
  workingDir: local
  pid1: true
  ready: /
  preStop:
    exec:
      command: [sh, -c, 'sleep 3; kill -USR1 1; while kill -0 1; do sleep 0.2; done']
  grace: 10s
traffic:
  - {protocol: http1, path: /slow, rate: 10, connection: fresh}
steps:
  - rollout
