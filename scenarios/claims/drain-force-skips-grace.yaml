# Claim: kubectl drain --force skips the grace.
# If so, the pod stops before its hook of 4 s has ended. This runs kubectl itself, and so needs --allow-exec.
target:
  manifests: [manifests/drained-by-kubectl.yaml, ../manifests/service.yaml]
  workload: deployment/web
  preStop: sleep 4s
  signalLog: signal TERM
traffic:
  - {name: fresh, rate: 100, connection: fresh}
steps:
  - exec:
      - sh
      - -ec
      - |
        pods=claim=drain-force-skips-grace
        node=$(kubectl get pods --all-namespaces --selector $pods --output 'jsonpath={.items[0].spec.nodeName}')
        trap 'kubectl uncordon "$node"' EXIT
        trap 'exit 1' INT TERM
        kubectl drain "$node" --force --pod-selector $pods
