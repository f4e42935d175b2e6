name: errors-while-draining-local-broken
target:
  command: [env, HOST=127.0.0.1, java, -XX:TieredStopAtLevel=1, -XX:+UseSerialGC, -cp, '/usr/share/java/jetty9-server.jar:/usr/share/java/jetty9-http.jar:/usr/share/java/jetty9-io.jar:/usr/share/java/jetty9-util.jar:/usr/share/java/servlet-api.jar', broken.java]
  workingDir: local
  ready: /
  preStop: sleep 3s
  grace: 10s
traffic:
  - {protocol: http1, path: /slow, rate: 10, connection: fresh}
steps:
  - rollout
