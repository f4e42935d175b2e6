name: drain-deadline-short-fixed
target:
  manifests: [manifests/fixed.yaml]
  workload: deployment/web
traffic:
  - {protocol: grpc-stream, path: /demo.Feed/Watch, streams: 10}
steps:
  - rollout
