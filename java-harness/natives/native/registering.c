#include <jni.h>
#include <stdlib.h>

static jint answer(JNIEnv *env, jclass type) {
    (void) env;
    (void) type;
    return 42;
}

/* Exports no method, and registers one instead. Like some real libraries, it can refuse to start twice in a process. */
JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved) {
    JNINativeMethod method = {"answer", "()I", (void *) answer};
    JNIEnv *env;
    (void) reserved;
#ifdef ONLY_ONCE
    if (getenv("ANSWER_HAS_STARTED") != NULL || setenv("ANSWER_HAS_STARTED", "1", 1) != 0) {
        return JNI_ERR;
    }
#endif
    if ((*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_6) != JNI_OK) {
        return JNI_ERR;
    }
    jclass plugin = (*env)->FindClass(env, "plugin/Plugin");
    return plugin != NULL && (*env)->RegisterNatives(env, plugin, &method, 1) == 0 ? JNI_VERSION_1_6 : JNI_ERR;
}
