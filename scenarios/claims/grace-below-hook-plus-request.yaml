# Claim: Grace must exceed the hook plus the longest request.
# Here 6 s is more than either the 3 s hook or the 4 s request, but less than their sum.
target:
  manifests: [../manifests/deployment.yaml, ../manifests/service.yaml]
  workload: deployment/web
  preStop: sleep 3s
  grace: 6s
traffic:
  - {name: slow, protocol: http2, path: "/slow?ms=4000", rate: 20}
steps:
  - delete
