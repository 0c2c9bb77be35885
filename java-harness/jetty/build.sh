# shellcheck shell=bash disable=SC2154 # variables are shared with scripts/build-harness
# A JETTY_BASE with till.war for each of Jetty's environments.

"$root/scripts/fetch" jetty
[[ -f $harness/till/jakarta/till.war ]] || "$root/scripts/build-harness" till

for api in ee8:javax ee9:jakarta ee10:jakarta; do
    environment=${api%:*}
    base=$out/$environment
    mkdir -p "$base"/{lib/ext,resources,start.d,webapps}
    cp "$source/server.ini" "$base/start.d"
    sed "s/ENVIRONMENT/$environment/g" "$source/environment.ini" >"$base/start.d/environment.ini"
    cp "$harness/till/${api#*:}/till.war" "$base/webapps"
done
