#include <jni.h>

extern int part_answer;

JNIEXPORT jint JNICALL Java_plugin_Plugin_answer(JNIEnv *env, jclass type) {
    (void) env;
    (void) type;
    return part_answer;
}
