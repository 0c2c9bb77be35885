#include <jni.h>

JNIEXPORT jint JNICALL Java_plugin_Plugin_answer(JNIEnv *env, jclass type) {
    (void) env;
    (void) type;
    return 42;
}

/* Calls the host, if there is one, so that a test can start a second load inside this one. */
JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved) {
    JNIEnv *env;
    (void) reserved;
    if ((*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_6) != JNI_OK) {
        return JNI_ERR;
    }
    jclass host = (*env)->FindClass(env, "host/NativeHost");
    if (host != NULL) {
        (*env)->CallStaticVoidMethod(env, host, (*env)->GetStaticMethodID(env, host, "onLoad", "()V"));
    }
    (*env)->ExceptionClear(env);
    return JNI_VERSION_1_6;
}
