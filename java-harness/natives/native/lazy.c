#include <dlfcn.h>
#include <jni.h>
#include <stddef.h>

/* Finds its dependency only when it is called, and by its own place. */
JNIEXPORT jint JNICALL Java_plugin_Plugin_answer(JNIEnv *env, jclass type) {
    void *part = dlopen("$ORIGIN/../parts/libpart.so", RTLD_NOW);
    (void) env;
    (void) type;
    return part == NULL ? -1 : *(int *) dlsym(part, "part_answer");
}
