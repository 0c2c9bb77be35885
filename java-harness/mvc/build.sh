# shellcheck shell=bash disable=SC2154 # variables are shared with scripts/build-harness
# Till as an unpacked Spring MVC application for Java 8. Tomcat reloads it when a file in WEB-INF/classes changes.

"$root/scripts/fetch" mvc
[[ -f $harness/till/till.jar ]] || "$root/scripts/build-harness" till

application=$out/till
mkdir -p "$application"/WEB-INF/{classes,lib}
cp -r "$source"/{META-INF,WEB-INF} "$application"
cp "$cache"/mvc/*.jar "$application/WEB-INF/lib"
jar_of "$out/controller.jar" "$source/src" "$cache/mvc/*:$harness/till/till.jar"
for jar in "$out/controller.jar" "$harness/till/till.jar"; do
    (cd "$application/WEB-INF/classes" && "$JAVA_HOME/bin/jar" xf "$jar" com)
done
rm "$out/controller.jar"
