name: no-close-frame-fixed
target:
  manifests: [manifests/fixed.yaml]
  workload: deployment/web
traffic:
  - {protocol: websocket, path: /ws, streams: 10}
steps:
  - rollout
