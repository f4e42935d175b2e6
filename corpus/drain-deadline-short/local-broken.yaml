name: drain-deadline-short-local-broken
target:
  command: [/usr/bin/python3, broken.py]
  workingDir: local
  preStop: sleep 3s
  grace: 10s
traffic:
  - {protocol: grpc-stream, path: /demo.Feed/Watch, streams: 10}
steps:
  - rollout
