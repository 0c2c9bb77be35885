package com.acme;

import org.opencv.core.Core;

/** Loads OpenCV the way its tutorials do. */
final class Vision {
    static {
        System.loadLibrary(Core.NATIVE_LIBRARY_NAME);
    }

    private Vision() {}

    static String version() {
        return Core.getVersionString();
    }
}
