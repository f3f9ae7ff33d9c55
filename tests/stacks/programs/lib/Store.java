package lib;

import java.io.FileOutputStream;
import java.io.IOException;

/** Stands for a library in a jar of its own. */
public class Store {
    public static void save(String path, String text) throws IOException {
        try (FileOutputStream file = new FileOutputStream(path)) {
            file.write(text.getBytes());
        }
    }
}
