apiVersion: v1
kind: ConfigMap
metadata:
  name: web
data:
  App.java: |
    import java.util.concurrent.*;
    import javax.servlet.http.*;
    import org.eclipse.jetty.server.*;
    import org.eclipse.jetty.server.handler.*;

    class App {
      public static void main(String[] arguments) throws Exception {
        ExecutorService store = Executors.newCachedThreadPool();
        StatisticsHandler draining = new StatisticsHandler();
        draining.setHandler(new AbstractHandler() {
          public void handle(String path, Request base, HttpServletRequest request, HttpServletResponse response) {
            try {
              Thread.sleep(path.equals("/slow") ? 5000 : 0);
              response.setContentLength(2);
              response.getWriter().print(store.submit(() -> "ok").get());
            } catch (Exception error) {
              System.err.println("The store failed: " + error.getClass().getSimpleName());
              response.reset();
              response.setStatus(500);
            }
            base.setHandled(true);
          }
        });
        String host = System.getenv().getOrDefault("HOST", "0.0.0.0");
        Server server = new Server(new java.net.InetSocketAddress(host, Integer.parseInt(System.getenv("PORT"))));
        server.setHandler(draining);
        server.setStopTimeout(6000);
        Runtime.getRuntime().addShutdownHook(new Thread(new FutureTask<>(() -> {
          server.stop();
          store.shutdown();
          return null;
        })));
        server.start();
      }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      terminationGracePeriodSeconds: 10
      containers:
      - name: web
        image: real-compilers:1
        imagePullPolicy: Never
        command: [java, -XX:TieredStopAtLevel=1, -XX:+UseSerialGC, -cp, '/usr/share/java/jetty9-server.jar:/usr/share/java/jetty9-http.jar:/usr/share/java/jetty9-io.jar:/usr/share/java/jetty9-util.jar:/usr/share/java/servlet-api.jar', App.java]
        env:
        - name: PORT
          value: '8080'
        workingDir: /app
        ports:
        - containerPort: 8080
        readinessProbe:
          httpGet:
            path: /
            port: 8080
          periodSeconds: 1
        lifecycle:
          preStop:
            sleep:
              seconds: 3
        volumeMounts:
        - name: app
          mountPath: /app
      volumes:
      - name: app
        configMap:
          name: web
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector:
    app: web
  ports:
  - port: 80
    targetPort: 8080
