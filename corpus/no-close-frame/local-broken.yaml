name: no-close-frame-local-broken
target:
  command: [node, broken.js]
  workingDir: local
  env: {NODE_PATH: /usr/share/nodejs}
  ready: /
  preStop: sleep 3s
  grace: 10s
traffic:
  - {protocol: websocket, path: /ws, streams: 10}
steps:
  - rollout
