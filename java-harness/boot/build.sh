# shellcheck shell=bash disable=SC2154 # variables are shared with scripts/build-harness
# Executable jars, laid out as Spring Boot's own build plugins lay them out, and a project that runs under devtools.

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

# use_launcher PIN: replaces the launcher, which is all that lies outside BOOT-INF.
use_launcher() {
    rm -rf "$out"/tree/{META-INF,org}
    unpack "$cache/$1/spring-boot-loader.jar" "$out/tree"
}

# pack_executable NAME [MANIFEST]
# The launcher searches nested jars in the order of their entries, here by name, and needs them uncompressed.
pack_executable() (
    cd "$out/tree" || exit
    printf -- '- "%s"\n' BOOT-INF/lib/*.jar >BOOT-INF/classpath.idx
    shopt -s nullglob # the classic launcher has no services
    "$JAVA_HOME/bin/jar" c0fm "$out/$1" "${2:-$source/MANIFEST.MF}" \
        META-INF/*/ org BOOT-INF/classes BOOT-INF/classpath.idx BOOT-INF/lib/*.jar
)

# pack_both_layouts NAME: NAME.jar, and NAME-classic.jar with the launcher from before 3.2.
pack_both_layouts() {
    use_launcher boot
    pack_executable "$1.jar"
    use_launcher boot-classic
    sed 's/loader\.launch\./loader./' "$source/MANIFEST.MF" >"$out/tree/classic.mf"
    pack_executable "$1-classic.jar" "$out/tree/classic.mf"
}

# Devtools restarts what is in folders, so Till is unpacked among the project's classes.
lay_out_devtools() {
    mkdir "$out/devtools"
    cp -r "$out"/tree/BOOT-INF/{classes,lib} "$out/devtools"
    unpack "$harness/till/till.jar" "$out/devtools/classes"
    cat "$source/devtools.properties" >>"$out/devtools/classes/application.properties"
    cp "$cache/boot-devtools/spring-boot-devtools.jar" "$out/devtools/lib"
}

"$root/scripts/fetch" boot boot-classic boot-devtools
[[ -f $harness/classpath/text-2.0.jar ]] || "$root/scripts/build-harness" classpath
[[ -f $harness/till/till.jar ]] || "$root/scripts/build-harness" till

mkdir -p "$out"/tree/BOOT-INF/{classes,lib}
use_launcher boot
cp "$source/application.properties" "$out/tree/BOOT-INF/classes"
add_pinned_libraries
add_classes app "$cache/boot/*"
pack_executable app.jar

cp "$harness"/classpath/text-{1.0,2.0}.jar "$out/tree/BOOT-INF/lib"
add_classes conflict "$cache/boot/*:$harness/classpath/text-2.0.jar"
pack_executable conflict.jar

rm "$out"/tree/BOOT-INF/{lib/text-*.jar,classes/com/example/shop/TitleController.class}
add_classes till "$cache/boot/*:$harness/till/till.jar"
lay_out_devtools
cp "$harness/till/till.jar" "$out/tree/BOOT-INF/lib"
pack_both_layouts till

cp "$harness"/classpath/text-{1.0,2.0}.jar "$out/tree/BOOT-INF/lib"
pack_both_layouts till-conflict
rm -r "$out/tree"
