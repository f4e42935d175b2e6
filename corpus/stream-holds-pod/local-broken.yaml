name: stream-holds-pod-local-broken
target:
  command: [/usr/bin/python3, broken.py]
  workingDir: local
  ready: /
  preStop: sleep 3s
  grace: 8s
traffic:
  - {protocol: sse, path: /events, streams: 10}
steps:
  - rollout
