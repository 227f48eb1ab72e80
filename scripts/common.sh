# Shared by ./dev and the scripts beside this file. Source it from the top of the checkout.
# shellcheck shell=bash

# Built once and shared by every checkout. cmake/toolchains/mingw.cmake looks in the same place.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/rouse
jobs=$(getconf _NPROCESSORS_ONLN)

fail() {
    echo "dev: $*" >&2
    exit 1
}

# locked NAME COMMAND...: runs COMMAND while no other checkout holds the lock NAME.
locked() {
    mkdir -p "$cache"
    (
        flock 9
        "${@:2}" 9>&- # or a daemon that COMMAND leaves behind would keep the lock
    ) 9>"$cache/$1.lock"
}

# quietly COMMAND...: shows the output of a program only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || fail "$* failed:"$'\n'"$output"
}

# require LIST...: installs the Debian packages that scripts/packages/LIST names and that are absent.
require() {
    local wanted missing as_root=()
    wanted=$(cd scripts/packages && sed -e 's/#.*//' -e 's/[[:space:]]//g' -e '/^$/d' "$@" | sort -u)
    if ! command -v apt-get >/dev/null; then
        echo "dev: this needs your system's equivalents of: ${wanted//$'\n'/ }" >&2
        return
    fi
    mapfile -t missing < <(dpkg-query -Wf '${db:Status-Status} ${Package}\n' |
        sed -n 's/^installed //p' | sort -u | comm -13 - <(echo "$wanted"))
    ((${#missing[@]})) || return 0
    echo "dev: installing ${missing[*]}" >&2
    ((EUID == 0)) || as_root=(sudo)
    # One unreachable third-party source fails the update, yet need not stop the install.
    locked apt "${as_root[@]}" apt-get update -qq || true
    locked apt quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}"
}

require_windows() {
    require build test cross windows
    scripts/cross-dependencies mingw check libuv1 openssl
}

# from_conda_forge NAME PACKAGE...: installs the packages in $cache/NAME, once.
from_conda_forge() {
    locked "$1" create_environment "$cache/$1" "${@:2}"
}

# is_stamped FOLDER NAME: tells whether NAME was installed in FOLDER under its present path. What is
# installed names that path, so a cache that was moved or restored elsewhere must be made again.
is_stamped() {
    [[ -e $1/$2 && $(<"$1/$2") == "$1" ]]
}

create_environment() {
    ! is_stamped "$1" fetched || return 0
    command -v micromamba >/dev/null || fail "install micromamba, which fetches ${*:2} from conda-forge"
    rm -rf "$1"
    quietly micromamba create --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"
    echo "$1" >"$1/fetched"
}

# configure PRESET [CMAKE_ARGUMENT...]: prepares build/PRESET.
configure() {
    quietly cmake --preset "$@"
}

# build PRESET [TARGET...]: builds the targets, or everything, in build/PRESET.
build() {
    configure "$1"
    cmake --build "build/$1" --parallel "$jobs" --target "${2:-all}" "${@:3}"
}

# run_tests PRESET [CTEST_ARGUMENT...]: builds everything and runs the suite.
run_tests() {
    echo "== $1"
    build "$1"
    ctest --preset "$1" --output-junit junit.xml "${@:2}"
}
