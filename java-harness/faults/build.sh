# shellcheck shell=bash disable=SC2154 # variables are shared with scripts/build-harness
# A plug-in for the natives' host that puts its JVM in trouble, and another agent to run beside ours.

jar_of "$out/plugin.jar" "$source/plugin"
library_of "$out/libchildren.so" "$source/native/children.c"
jar_of "$out/neighbour.jar" "$source/neighbour"
"$JAVA_HOME/bin/jar" ufm "$out/neighbour.jar" "$source/neighbour/MANIFEST.MF"
