import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;

public class Client {
    public static void main(String[] arguments) throws Exception {
        var timeout = Duration.ofSeconds(Integer.parseInt(arguments[1]));
        var request = HttpRequest.newBuilder(URI.create(arguments[0])).timeout(timeout).build();
        var reply = HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString());
        if (reply.statusCode() != 200) System.exit(1);
        System.out.print(reply.body());
    }
}
