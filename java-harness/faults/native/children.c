/* Starts children as native libraries do, without the JDK's care to close descriptors. */
#include <jni.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns the pid of a child that only forks, and lives until its input closes. */
JNIEXPORT jint JNICALL Java_faults_Children_forkOnly(JNIEnv *env, jclass class) {
    (void)env, (void)class;
    int started[2];
    char byte;
    if (pipe(started) != 0) {
        return -1;
    }
    pid_t child = fork();
    close(started[1]);
    /* The parent goes on once the child has closed its end too. */
    while (read(child == 0 ? STDIN_FILENO : started[0], &byte, 1) > 0) {
    }
    if (child == 0) {
        _exit(0);
    }
    close(started[0]);
    return child;
}

JNIEXPORT jint JNICALL Java_faults_Children_system(JNIEnv *env, jclass class, jstring command) {
    (void)class;
    const char *text = (*env)->GetStringUTFChars(env, command, NULL);
    int status = system(text);
    (*env)->ReleaseStringUTFChars(env, command, text);
    return WEXITSTATUS(status);
}
