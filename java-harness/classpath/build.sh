# shellcheck shell=bash disable=SC2154 # variables are shared with scripts/build-harness
# The jars that cases.tsv names. Each source tree is compiled once and then cut up by package.

# classes_of TREE: compiles TREE into $out/classes/TREE. Its sources hide those of "current".
classes_of() {
    jar_of "$out/classes/$1.jar" "$source/$1" "$out/classes/current"
    (cd "$out/classes/$1" && "$JAVA_HOME/bin/jar" xf "../$1.jar" && rm -r META-INF)
}

# [attribute=LINE] release_of NAME VERSION TREE PATH...: packs those paths as NAME-VERSION.jar.
release_of() {
    local manifest=$out/classes/MANIFEST.MF
    printf '%s\n' "Implementation-Title: $1" "Implementation-Version: $2" ${attribute:+"$attribute"} >"$manifest"
    (cd "$out/classes/$3" && "$JAVA_HOME/bin/jar" cfm "$out/$1-$2.jar" "$manifest" "${@:4}")
}

pack_applications() {
    "$JAVA_HOME/bin/jar" cf "$out/host.jar" -C "$out/classes/current" cp
    local name
    for name in app model rush server settings; do
        release_of "$name" 1.0 current "$name"
    done
    release_of report 1.0 old report
    attribute="Class-Path: text-1.0.jar" release_of launcher 1.0 old report
}

pack_versions() {
    local release tree version
    for release in old:1.0 current:2.0; do
        tree=${release%:*} version=${release#*:}
        install -D -m 644 "$source/plain.services" "$out/classes/$tree/META-INF/services/format.Formatter"
        release_of text "$version" "$tree" text
        release_of logging "$version" "$tree" logging
        release_of format-api "$version" "$tree" format
        release_of plain "$version" "$tree" plain META-INF/services
    done
    cp "$out/classes/current/text/Limits.class" "$out/classes/patched/text"
    release_of text 2.0.1 patched text
    release_of text-bundle 2.0 current text
    mkdir "$out"/{lib,ext}
    cp "$out"/text-{1.0,2.0}.jar "$out/lib"
    cp "$out/text-1.0.jar" "$out/ext"
}

# The same entries with and without the flag that makes a JVM look at the versioned ones.
pack_multi_release() {
    local tree=$out/classes/multi
    mkdir -p "$tree/META-INF/versions/11"
    cp -r "$out/classes/old/text" "$tree"
    cp -r "$out/classes/current/text" "$tree/META-INF/versions/11"
    attribute="Multi-Release: true" release_of text-multi 2.0 multi text META-INF/versions
    release_of text-repacked 2.0 multi text META-INF/versions
}

# Two jars that have nothing in common but the names module-info and package-info.
pack_descriptors() {
    local modules=$out/classes/modules
    mkdir -p "$modules"/{left,right}
    "$JAVA_HOME/bin/javac" --release 9 -Xlint:all -Xlint:-options -Werror -d "$modules" \
        --module-source-path "$source/modules" --module left,right
    cp -r "$out/classes/old/notes" "$modules/left"
    cp -r "$out/classes/current/notes" "$modules/right"
    release_of notes-left 1.0 modules/left .
    release_of notes-right 1.0 modules/right .
}

mkdir -p "$out"/classes/{current,old,patched}
classes_of current
classes_of old
classes_of patched
pack_applications
pack_versions
pack_multi_release
pack_descriptors
# As after a broken download: the directory at the end of the file is gone.
head -c 300 "$out/model-1.0.jar" >"$out/truncated-1.0.jar"
rm -r "$out/classes"
