name: no-close-frame-local-fixed
target:
  command: [node, fixed.js]
  workingDir: local
  env: {NODE_PATH: /usr/share/nodejs}
  ready: /
  preStop: sleep 3s
  grace: 10s
traffic:
  - {protocol: websocket, path: /ws, streams: 10}
steps:
  - rollout
