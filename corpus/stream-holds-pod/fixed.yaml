name: stream-holds-pod-fixed
target:
  manifests: [manifests/fixed.yaml]
  workload: deployment/web
traffic:
  - {protocol: sse, path: /events, streams: 10}
steps:
  - rollout
