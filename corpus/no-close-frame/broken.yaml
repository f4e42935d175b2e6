name: no-close-frame-broken
target:
  manifests: [manifests/broken.yaml]
  workload: deployment/web
traffic:
  - {protocol: websocket, path: /ws, streams: 10}
steps:
  - rollout
