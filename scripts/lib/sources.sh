# shellcheck shell=bash disable=SC2034,SC2154 # variables are shared with scripts/fetch
# Each from_SOURCE downloads $package into the empty $dir and sets $file (and $tree, if it
# unpacks). They use the registries' own clients, so the user's mirror settings apply.

# run ERROR COMMAND...: runs COMMAND in $work and shows its output only if it fails.
run() {
  (cd "$work" && "${@:2}") >"$work/log" 2>&1 </dev/null && return
  tail -n 20 "$work/log"
  die "$1"
}
download() { run "could not download $package. Check the network and its row in scripts/pins." "$@"; }

from_maven() {
  local mvn=mvn
  # A fetched JDK lacks the certificates that this machine trusts, such as a mirror's.
  if [[ $(realpath -m "${JAVA_HOME:-/}") == "$cache"/* ]] && have java; then unset JAVA_HOME; fi
  [[ -n ${JAVA_HOME:-} ]] || need java default-jdk-headless
  if ! have mvn; then
    current maven || say "mvn is not on PATH; using conda-forge's (or: apt-get install maven)"
    fetch maven
    mvn=$cache/maven/bin/mvn
  fi
  download "$mvn" -B -q org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy \
    -Dartifact="$package" -DoutputDirectory="$dir"
  file=$(find "$dir" -type f)
}

# Takes the package as unpacked, not as installed: installing would run its scripts before
# the checksum is verified, and patch a temporary path into its binaries.
from_conda() {
  local client stem=${package//=/-} pkgs=$work/conda
  if client=$(command -v micromamba || command -v mamba || command -v conda); then
    CONDA_PKGS_DIRS=$pkgs download "$client" create --yes --quiet --download-only --no-deps \
      --override-channels --channel conda-forge --prefix "$dir/env" "$package"
  else
    have python3 || die "$package needs a conda client. Install micromamba, or Python 3.15."
    fetch py-rattler
    PYTHONPATH=$cache/py-rattler download python3 "$scripts/lib/conda_download.py" "$package" "$pkgs"
  fi
  file=$(find "$pkgs" -name "$stem.conda" -o -name "$stem.tar.bz2")
  tree=${file%/*}/$stem
}

from_conda_windows() { CONDA_SUBDIR=win-64 from_conda; }

# Private package lists, so that it needs no root and the system's may be stale or empty.
from_apt() {
  local apt=(apt-get -o "Dir::State::Lists=$work/apt" -o "Dir::Cache=$work/apt")
  have apt-get || die "$package needs apt-get. Run this on Debian."
  if [[ ! -d $work/apt ]]; then
    mkdir -p "$work/apt/partial"
    run "apt-get update failed. Check the network and your apt sources." "${apt[@]}" update
  fi
  run "apt cannot get $package. Pin a version that 'apt-cache policy ${package%%=*}' lists in scripts/pins." \
    env -C "$dir" "${apt[@]}" download "$package"
  file=$(find "$dir" -name '*.deb')
  tree=$dir/tree
  dpkg -x "$file" "$tree"
}

from_pypi() {
  download python3 -m pip download --no-deps --only-binary :all: --dest "$dir/wheel" "$package"
  file=$(find "$dir/wheel" -type f)
}
