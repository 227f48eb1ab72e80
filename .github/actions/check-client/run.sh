#!/usr/bin/env bash
# The steps of action.yml: `run.sh key`, `run.sh build` and `run.sh run`. It must suit macOS's bash 3.2.
set -euo pipefail

tree=$RUNNER_TEMP/rouse-build
prefix=$RUNNER_TEMP/rouse
tool=$prefix/bin/rouse-repro

set_output() {
    echo "$1=$2" >>"${GITHUB_OUTPUT:-/dev/stdout}"
}

# The runner's hashFiles() sees only the user's workspace, and an action lies outside that.
name_version() {
    local hash
    cd "$(dirname "$0")/../../.."
    hash=$(find CMakeLists.txt vcpkg.json cmake include core net platform repro tools .github/actions \
        -type f | LC_ALL=C sort | tr '\n' '\0' | xargs -0 cat | git hash-object --stdin)
    set_output key "rouse-repro-${ImageOS:-${RUNNER_OS:-Linux}}-${RUNNER_ARCH:-X64}-$hash"
}

tool_runs() {
    "$tool" --version &>/dev/null
}

build_tool() {
    cd "$(dirname "$0")/../../.."
    source scripts/common.sh
    local settings=(-DCMAKE_BUILD_TYPE=Release -DROUSE_BUILD_TESTS=OFF -DROUSE_WITH_OPENSSL=ON)
    case ${RUNNER_OS:-Linux} in
    Linux) require build ;;
    macOS) brew install libuv openssl@3 ;;
    Windows)
        settings+=(--toolchain "$VCPKG_INSTALLATION_ROOT/scripts/buildsystems/vcpkg.cmake"
            -DVCPKG_TARGET_TRIPLET=x64-windows-static-md -DVCPKG_MANIFEST_NO_DEFAULT_FEATURES=ON
            -DVCPKG_MANIFEST_FEATURES=tls)
        ;;
    esac
    # A tool from the cache may have lacked only the shared libraries that are now installed.
    ! tool_runs || return 0
    cmake -S . -B "$tree" "${settings[@]}"
    cmake --build "$tree" --config Release --parallel "$jobs"
    cmake --install "$tree" --config Release --prefix "$prefix"
}

set_up() {
    tool_runs || build_tool
    echo "$prefix/bin" >>"${GITHUB_PATH:-/dev/null}"
}

# Adds each line of its argument, but for empty ones, to $arguments.
add_lines() {
    local line
    while IFS= read -r line; do
        [[ -z $line ]] || arguments+=("$line")
    done <<<"${1//$'\r'/}"
}

serve_in_background() {
    local port_file log port
    port_file=$(mktemp "$RUNNER_TEMP/rouse-port.XXXXXX")
    log=$port_file.log
    "$tool" "$@" >"$port_file" 2>"$log" &
    while kill -0 $! 2>/dev/null && [[ ! -s $port_file ]]; do sleep 0.1; done
    if ! read -r port <"$port_file"; then
        cat "$log" >&2
        return 2
    fi
    echo "rouse-repro serves port $port as process $!, and logs to $log"
    set_output port "$port"
}

run_tool() {
    local status=0 mode=${ROUSE_MODE:-client}
    local arguments=("$mode") has_report=false
    case $mode in
    setup) return 0 ;;
    client | server | sweep | matrix)
        has_report=true
        arguments+=(--format junit --output "$ROUSE_REPORT")
        ;;
    esac
    add_lines "${ROUSE_OPTIONS:-}"
    ! $has_report || arguments+=(--)
    add_lines "${ROUSE_COMMAND:-}"
    # Git for Windows would otherwise rewrite any argument that looks like a path.
    export MSYS2_ARG_CONV_EXCL='*'
    if [[ $mode == serve ]]; then
        serve_in_background "${arguments[@]}"
        return
    fi
    "$tool" "${arguments[@]}" || status=$?
    if $has_report && ((status == 1)); then cat "$ROUSE_REPORT"; fi
    return "$status"
}

case $1 in
key) name_version ;;
build) set_up ;;
run) run_tool ;;
esac
