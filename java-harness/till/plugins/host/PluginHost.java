package host;

import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;

/** Runs Till as a plug-in. Each line of input is "reload", or an action and its argument with a tab between. */
public final class PluginHost {
    private static PluginLoader loader;

    private PluginHost() {}

    public static void main(String[] arguments) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        loader = new PluginLoader(new File(arguments[0]));
        System.out.println("ready");
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            System.out.println(answer(line.split("\t", -1), new File(arguments[0])));
        }
    }

    private static Object answer(String[] words, File jar) throws ReflectiveOperationException {
        if (words[0].equals("reload")) {
            loader.plugin.state = PluginLoader.State.DISABLED;
            loader = new PluginLoader(jar);
            return "ok";
        }
        return loader.loadClass("com.acme.Till").getMethod("run", String.class, String.class).invoke(null, words[0], words[1]);
    }
}
