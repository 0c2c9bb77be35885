# shellcheck shell=bash disable=SC2034,SC2154 # variables are shared with scripts/build-harness
# A folder for each variant of the deployment, two server modules, and a host for the module loader of JBoss EAP 6.

"$root/scripts/fetch" eap6
jar_of "$out/eap6.jar" "$source/eap6" "$cache/eap6/jboss-modules.jar"

[[ -f $harness/till/till.jar ]] || "$root/scripts/build-harness" till
# A JDK 8 builds no Jakarta application.
[[ -d $harness/till/jakarta ]] || return 0
jars=$harness/classpath
stage=$out/stage

# module NAME JAR
module() {
    local folder=$out/modules/${1//.//}/main
    install -Dm644 "$source/modules/$1.xml" "$folder/module.xml"
    cp "$2" "$folder"
}

# war VARIANT [JAR...]: till.war with more jars.
war() {
    mkdir -p "$out/$1" "$stage"
    cp -r "$harness/till/jakarta/till/." "$stage"
    (($# == 1)) || cp "${@:2}" "$stage/WEB-INF/lib"
    pack "$out/$1/till.war"
}

# ear VARIANT [JAR...]: store.ear, whose till.war has those jars.
ear() {
    war "$@"
    install -Dm644 "$source/descriptors/application.xml" "$stage/META-INF/application.xml"
    install -Dm644 "$jars/text-1.0.jar" "$stage/lib/text-1.0.jar"
    cp "$jars/model-1.0.jar" "$stage/orders.jar"
    mv "$out/$1/till.war" "$stage"
    pack "$out/$1/store.ear"
}

pack() {
    "$JAVA_HOME/bin/jar" cf "$1" -C "$stage" .
    rm -r "$stage"
}

# structure ARCHIVE FOLDER DESCRIPTOR
structure() {
    install -Dm644 "$source/descriptors/$3.xml" "$stage/$2/jboss-deployment-structure.xml"
    "$JAVA_HOME/bin/jar" uf "$out/$1" -C "$stage" "$2"
    rm -r "$stage"
}

# manifest ARCHIVE MODULE
manifest() {
    echo "Dependencies: $2" >"$out/MANIFEST.MF"
    "$JAVA_HOME/bin/jar" ufm "$out/$1" "$out/MANIFEST.MF"
    rm "$out/MANIFEST.MF"
}

module com.acme.text "$jars/text-2.0.jar"
module com.acme.till "$harness/till/till.jar"

war plain
war structure
structure structure/till.war WEB-INF dependency
war manifest
manifest manifest/till.war com.acme.text
war shadowed "$jars/text-1.0.jar"
structure shadowed/till.war WEB-INF dependency
war shared-till
manifest shared-till/till.war com.acme.till

ear ear
ear ear-isolated
structure ear-isolated/store.ear META-INF isolated
ear ear-bundled "$jars/text-2.0.jar"
ear ear-local-last "$jars/text-2.0.jar"
structure ear-local-last/store.ear META-INF local-last
