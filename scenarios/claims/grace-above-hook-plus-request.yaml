# Claim: Grace must exceed the hook plus the longest request.
# Here 8 s is more than the 3 s hook and the 4 s request together.
target:
  manifests: [../manifests/deployment.yaml, ../manifests/service.yaml]
  workload: deployment/web
  preStop: sleep 3s
  grace: 8s
traffic:
  - {name: slow, protocol: http2, path: "/slow?ms=4000", rate: 20}
steps:
  - delete
