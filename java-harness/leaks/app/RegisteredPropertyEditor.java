package app;

import java.beans.PropertyEditorManager;
import java.beans.PropertyEditorSupport;
import java.util.Locale;

/** Never removes the property editor it registers for a JDK type. */
public final class RegisteredPropertyEditor implements Runnable {
    @Override
    public void run() {
        PropertyEditorManager.registerEditor(Locale.class, LocaleEditor.class);
        PropertyEditorManager.findEditor(Locale.class);
    }

    public static final class LocaleEditor extends PropertyEditorSupport {}
}
