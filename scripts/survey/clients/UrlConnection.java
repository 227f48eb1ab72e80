import java.net.HttpURLConnection;
import java.net.URI;

public class UrlConnection {
    public static void main(String[] arguments) throws Exception {
        var connection = (HttpURLConnection) URI.create(arguments[0]).toURL().openConnection();
        connection.setConnectTimeout(1000 * Integer.parseInt(arguments[1]));
        connection.setReadTimeout(1000 * Integer.parseInt(arguments[1]));
        if (connection.getResponseCode() != 200) System.exit(1);
        connection.getInputStream().transferTo(System.out);
        System.out.flush();
    }
}
