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
      store.shutdown();
      server.stop();
      return null;
    })));
    server.start();
  }
}
