# Every default is spelled out, since the definitions of kind/ingress fill in none.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs:
    - {group: gateway.networking.k8s.io, kind: Gateway, namespace: traefik, name: traefik}
  hostnames: [gateway.example]
  rules:
    - matches:
        - path: {type: PathPrefix, value: /}
      backendRefs:
        - {group: "", kind: Service, name: web, port: 80, weight: 1}
