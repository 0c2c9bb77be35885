# shellcheck shell=bash disable=SC2034,SC2154 # variables are shared with scripts/build-harness
# A server's folder, with every archive and library that a file in variants/ names.

[[ -f $harness/till/till.jar ]] || "$root/scripts/build-harness" till
# A JDK 8 builds no Jakarta application.
[[ -d $harness/till/jakarta ]] || return 0
apps=$out/apps
stage=$out/stage

pack() {
    "$JAVA_HOME/bin/jar" cf "$1" -C "$stage" .
    rm -r "$stage"
}

mkdir -p "$apps"/{bundled,thin} "$out/libraries"
cp -r "$source"/{server.xml,variants} "$out"
cp "$harness"/classpath/text-{1,2}.0.jar "$harness/till/till.jar" "$out/libraries"
cp "$harness/till/jakarta/till.war" "$apps"

cp -r "$harness/till/jakarta/till" "$stage"
cp "$harness/classpath/text-1.0.jar" "$stage/WEB-INF/lib"
pack "$apps/bundled/till.war"

cp -r "$harness/till/jakarta/till" "$stage"
rm "$stage/WEB-INF/lib/till.jar"
pack "$apps/thin/till.war"

install -Dm644 "$harness/classpath/text-2.0.jar" "$stage/lib/text-2.0.jar"
cp "$apps/bundled/till.war" "$stage"
pack "$apps/store.ear"
