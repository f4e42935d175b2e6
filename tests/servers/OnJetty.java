import java.io.IOException;
import java.net.InetSocketAddress;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.handler.AbstractHandler;
import org.eclipse.jetty.server.handler.StatisticsHandler;

/** Jetty, which waits for the requests that its StatisticsHandler counts, or has no shutdown hook. */
public class OnJetty {
    public static void main(String[] arguments) throws Exception {
        var server = new Server(new InetSocketAddress(System.getenv("HOST"), Integer.parseInt(System.getenv("PORT"))));
        var counted = new StatisticsHandler();
        counted.setHandler(new AbstractHandler() {
            @Override
            public void handle(String path, Request base, HttpServletRequest request, HttpServletResponse response)
                    throws IOException {
                base.setHandled(true);
                response.getWriter().print("ok\n");
            }
        });
        server.setHandler(counted);
        server.setStopTimeout(20_000);
        server.setStopAtShutdown(System.getenv("STOP").equals("drain"));
        server.start();
        server.join();
    }
}
