# shellcheck shell=bash disable=SC2154 # variables are shared with scripts/build-harness
# Executable jars, laid out as Spring Boot's own build plugins lay them out.

unpack() {
    (cd "$2" && "$JAVA_HOME/bin/jar" xf "$1" && rm META-INF/MANIFEST.MF)
}

# add_classes FOLDER CLASS_PATH
add_classes() {
    level=17 jar_of "$out/classes.jar" "$source/$1" "$2"
    unpack "$out/classes.jar" "$out/tree/BOOT-INF/classes"
    rm "$out/classes.jar"
}

# Fetched jars have no version in their names, and nested ones do.
add_pinned_libraries() {
    local artifact version
    while IFS=: read -r _ artifact version; do
        [[ $artifact == spring-boot-loader ]] ||
            cp "$cache/boot/$artifact.jar" "$out/tree/BOOT-INF/lib/$artifact-$version.jar"
    done < <(awk '$1 == "boot" { print $4 }' "$root/scripts/pins/boot.tsv")
}

# The launcher searches nested jars in the order of their entries, here by name, and needs them uncompressed.
pack_executable() (
    cd "$out/tree" || exit
    printf -- '- "%s"\n' BOOT-INF/lib/*.jar >BOOT-INF/classpath.idx
    "$JAVA_HOME/bin/jar" c0fm "$out/$1" "$source/MANIFEST.MF" \
        META-INF/services org BOOT-INF/classes BOOT-INF/classpath.idx BOOT-INF/lib/*.jar
)

if ! "$JAVA_HOME/bin/javac" --release 17 -version &>/dev/null; then
    echo "${0##*/}: skipping boot, which needs JDK 17 or later" >&2
    return 0
fi
"$root/scripts/fetch" boot
[[ -f $harness/classpath/text-2.0.jar ]] || "$root/scripts/build-harness" classpath

mkdir -p "$out"/tree/BOOT-INF/{classes,lib}
unpack "$cache/boot/spring-boot-loader.jar" "$out/tree"
cp "$source/application.properties" "$out/tree/BOOT-INF/classes"
add_pinned_libraries
add_classes app "$cache/boot/*"
pack_executable app.jar

cp "$harness"/classpath/text-{1.0,2.0}.jar "$out/tree/BOOT-INF/lib"
add_classes conflict "$cache/boot/*:$harness/classpath/text-2.0.jar"
pack_executable conflict.jar
rm -r "$out/tree"
