# Claim: A DNS TTL ends open connections to a headless Service's pod.
# The hook outlasts CoreDNS's TTL of 30 s. If the claim holds, the streams leave the pod before its signal.
target:
  manifests: [../manifests/deployment.yaml, ../manifests/service-headless.yaml]
  workload: deployment/web
  preStop: sleep 36s
  grace: 45s
traffic:
  - {name: fresh, route: headless, dns: ttl, rate: 20, connection: fresh}
  - {name: websocket, protocol: websocket, route: headless, dns: ttl, path: /ws, streams: 10, message: hello, interval: 1s}
steps:
  - delete
