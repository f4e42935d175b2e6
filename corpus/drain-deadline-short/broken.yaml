name: drain-deadline-short-broken
target:
  manifests: [manifests/broken.yaml]
  workload: deployment/web
traffic:
  - {protocol: grpc-stream, path: /demo.Feed/Watch, streams: 10}
steps:
  - rollout
