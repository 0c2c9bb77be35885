/* Makes JNI global references and never deletes them. */
#include <jni.h>

JNIEXPORT void JNICALL Java_host_NativeStore_pin(JNIEnv *env, jclass store, jobject value) {
    (void)store;
    (*env)->NewGlobalRef(env, value);
}

/* Returns NULL if the property is unset or an exception is pending. */
static jstring system_property(JNIEnv *env, const char *name) {
    jclass system = (*env)->FindClass(env, "java/lang/System");
    if (system == NULL) {
        return NULL;
    }
    jmethodID get = (*env)->GetStaticMethodID(env, system, "getProperty",
                                              "(Ljava/lang/String;)Ljava/lang/String;");
    if (get == NULL) {
        return NULL;
    }
    jstring key = (*env)->NewStringUTF(env, name);
    if (key == NULL) {
        return NULL;
    }
    jstring value = (*env)->CallStaticObjectMethod(env, system, get, key);
    return (*env)->ExceptionCheck(env) ? NULL : value;
}

/*
 * Pins the class named by the property pin.class, if it is set. A fixed name would raise a
 * NoClassDefFoundError whenever the server loads this library, and an agent would see that.
 */
JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved) {
    (void)reserved;
    JNIEnv *env;
    if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_6) != JNI_OK) {
        return JNI_ERR;
    }
    jstring property = system_property(env, "pin.class");
    if (property == NULL) {
        return (*env)->ExceptionCheck(env) ? JNI_ERR : JNI_VERSION_1_6;
    }
    const char *name = (*env)->GetStringUTFChars(env, property, NULL);
    if (name == NULL) {
        return JNI_ERR;
    }
    jclass own = (*env)->FindClass(env, name);
    (*env)->ReleaseStringUTFChars(env, property, name);
    if (own == NULL || (*env)->NewGlobalRef(env, own) == NULL) {
        return JNI_ERR;
    }
    return JNI_VERSION_1_6;
}
