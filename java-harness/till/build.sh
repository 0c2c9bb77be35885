# shellcheck shell=bash disable=SC2034,SC2154 # variables are shared with scripts/build-harness
# till.jar, a plug-in host for it, and for each servlet API a web application, unpacked and packed.
# None of them has the text library.

"$root/scripts/fetch" tomcat9 tomcat10
[[ -f $harness/classpath/text-2.0.jar ]] || "$root/scripts/build-harness" classpath
jar_of "$out/till.jar" "$source/core" "$harness/classpath/text-2.0.jar"
jar_of "$out/plugins.jar" "$source/plugins"
for api in javax:tomcat9 jakarta:tomcat10; do
    # Tomcat 10 needs Java 11.
    [[ $api == javax:* ]] || level=11
    application=$out/${api%:*}/till
    mkdir -p "$application"/WEB-INF/{classes,lib}
    cp -r "$source/servlet" "$out/source"
    sed -i "s/javax\.servlet/${api%:*}.servlet/" "$out"/source/com/acme/*.java
    jar_of "$out/servlet.jar" "$out/source" "$cache/${api#*:}/lib/servlet-api.jar:$out/till.jar"
    (cd "$application/WEB-INF/classes" && "$JAVA_HOME/bin/jar" xf "$out/servlet.jar" com)
    cp "$out/till.jar" "$application/WEB-INF/lib"
    "$JAVA_HOME/bin/jar" cf "$application.war" -C "$application" .
    rm -r "$out/source" "$out/servlet.jar"
done
