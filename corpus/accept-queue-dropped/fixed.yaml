name: accept-queue-dropped-fixed
target:
  manifests: [manifests/fixed.yaml]
  workload: deployment/web
traffic:
  - {name: quick, protocol: http1, path: /, rate: 50, connection: fresh}
  - {name: slow, protocol: http1, path: /slow, rate: 4, connection: fresh}
steps:
  - rollout
