# shellcheck shell=bash disable=SC2154 # variables are shared with scripts/build-harness
# A host for either framework, and Till and the text library as bundles.

# bundle_of NAME VERSION JAR HEADER: copies JAR to NAME-VERSION.jar and makes it a bundle.
bundle_of() {
    printf '%s\n' "Bundle-ManifestVersion: 2" "Bundle-SymbolicName: $1" "Bundle-Version: $2.0" "$4" >"$out/headers"
    cp "$3" "$out/$1-$2.jar"
    "$JAVA_HOME/bin/jar" ufm "$out/$1-$2.jar" "$out/headers"
    rm "$out/headers"
}

"$root/scripts/fetch" felix equinox
[[ -f $harness/classpath/text-2.0.jar ]] || "$root/scripts/build-harness" classpath
[[ -f $harness/till/till.jar ]] || "$root/scripts/build-harness" till

jar_of "$out/host.jar" "$source/host" "$cache/felix/*"
for version in 1.0 2.0; do
    bundle_of till "$version" "$harness/till/till.jar" "Import-Package: text;resolution:=optional"
    bundle_of text "$version" "$harness/classpath/text-$version.jar" "Export-Package: text;version=$version.0"
done
