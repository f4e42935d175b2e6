format: 1
name: "every key: 1"
target:
  manifests: [named.yaml]
  ignoreNamespace: true
  workload: deployment/web
  service: web
  port: http
  container: app
  signalLog: "null"
  patch: {spec: {replicas: 3}}
  preStop: sleep 2s
  grace: 20s
  readyTimeout: 1m
  routingLag: aws-alb
hold: true
logs: false
vars:
  n: sequence
  from1: {sequence: 1}
  id: uuid
  pick: {random: [-1, 500]}
  user: {csv: users.csv}
  token:
    login: {method: PUT, path: /login, headers: {A: {file: token}}, body: {file: token}, take: {json: /token}, every: 5m}
  session:
    login: {url: "https://id.example/login", tls: {serverName: id}, headers: {A: "Bearer {{token}}"}, take: {cookie: sid}}
  first:
    login: {protocol: grpc, path: /shop.Orders/Place, proto: shop.proto, message: {file: order.json}, take: {json: /item}}
  second:
    login: {protocol: grpc, path: /shop.Orders/Place, descriptorSet: shop.pb, take: {header: x-token}}
traffic:
  - name: orders
    protocol: http2
    rate: 0.5
    route: headless
    dns: onFailure
    method: PUT
    path: /orders
    headers:
      Authorization: {file: token, prefix: "Bearer "}
      X-Client: {env: CARGO_PKG_NAME}
    body: {file: order.json}
    uploadRate: 1KiB/s
    downloadRate: 2000
    connection: pooled
    pool: {size: 4, idle: 250ms, maxAge: 10s}
    tls: {ca: any.pem, serverName: shop, cert: any.pem, key: {file: any.pem}}
    expect: [2xx, 404]
    narrowExpect: true
    timeout: 5s
    connectTimeout: 1s
    podHeader: X-Host
  - {protocol: sse, streams: 3, acrossSignal: true, url: "https://shop.example/events", tls: {insecureSkipVerify: true}}
  - {protocol: websocket, interval: 2s, route: {headless: once}}
  - {protocol: tcp, message: {file: token}, route: {url: "tcp://[::1]:9", reachesTarget: true}}
  - {protocol: tcp, rate: 5}
  - {url: {file: url}, reachesTarget: true}
  - {protocol: grpc, path: /shop.Orders/Place, proto: shop.proto, message: {file: order.json}}
  - {protocol: grpc-stream, path: /shop.Orders/Follow, descriptorSet: shop.pb, message: {file: order.json}}
  - path: "/orders/{{n}}/{{user.name}}"
    headers: {Cookie: "sid={{session}}"}
    expectBody: {contains: "{{id}}", matches: "^.", json: {/status: ok, /error: null}}
steps:
  - wait: 1500ms
  - rollout
  - {rollout: undo, timeout: 9s}
  - rollout: {image: "web:2", container: app, timeout: 9s}
  - rollout: {patch: {spec: {template: {metadata: {labels: {track: "on", version: "010"}}}}}}
  - rollout: {undo: true}
  - delete: {count: 2, grace: 1s, timeout: 9s}
  - delete: {pod: web-0, force: true}
  - evict: {count: 2, grace: 1s, timeout: 9s}
  - evict: {pod: web-0}
  - drain: {node: worker, scope: node, force: true, deleteEmptyDirData: true, timeout: 9s}
  - scale: {replicas: 0, timeout: 9s}
  - exec: {command: [./deploy], workingDir: /, timeout: 9s}
  - http: {url: {file: url}, method: PUT, headers: {A: {file: token}}, body: {file: token}, timeout: 9s}
gates:
  - p99{phase=hook, traffic=orders, step=drain} < 300ms
defaultGates: false
require: [inFlight]
warmup: {timeout: 20s, tolerate: 1%}
agent: {network: pod, image: "registry.example/draingauge:1", node: worker, replicas: 2, observe: none, patch: {spec: {tolerations: [{operator: Exists}]}}}
