import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.apache.catalina.LifecycleException;
import org.apache.catalina.startup.Tomcat;

/** Tomcat, which stops its server in a shutdown hook as Catalina does, or has no hook. */
public class OnTomcat {
    public static void main(String[] arguments) throws Exception {
        var tomcat = new Tomcat();
        tomcat.setBaseDir(arguments[0]);
        tomcat.setPort(Integer.parseInt(System.getenv("PORT")));
        tomcat.getConnector().setProperty("address", System.getenv("HOST"));
        tomcat.getConnector().setProperty("bindOnInit", "false");
        var context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "root", new HttpServlet() {
            @Override
            protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
                response.setContentType("text/plain");
                // Tomcat ends a connection after 100 responses, and that many tiny ones would fit in the kernel's buffer.
                response.getWriter().print("ok\n".repeat(300));
                response.flushBuffer();
            }
        });
        context.addServletMappingDecoded("/", "root");
        if (System.getenv("STOP").equals("drain")) {
            Runtime.getRuntime().addShutdownHook(new Thread(() -> {
                try {
                    tomcat.stop();
                } catch (LifecycleException error) {
                    error.printStackTrace();
                }
            }));
        }
        tomcat.start();
        tomcat.getServer().await();
    }
}
