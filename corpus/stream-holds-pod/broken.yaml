name: stream-holds-pod-broken
target:
  manifests: [manifests/broken.yaml]
  workload: deployment/web
traffic:
  - {protocol: sse, path: /events, streams: 10}
steps:
  - rollout
