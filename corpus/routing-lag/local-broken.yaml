name: routing-lag-local-broken
target:
  command: [/usr/bin/python3, -B, -m, uvicorn, 'app:app', --host, 127.0.0.1, --port, $PORT, --lifespan, 'off', --no-access-log]
  workingDir: local
  ready: /
  grace: 10s
traffic:
  - {protocol: http1, path: /, rate: 100, connection: fresh}
steps:
  - rollout
