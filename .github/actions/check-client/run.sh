#!/usr/bin/env bash
# The two steps of action.yml: `run.sh build` and `run.sh run`. It must suit macOS's bash 3.2.
set -euo pipefail

tree=$RUNNER_TEMP/rouse-build
prefix=$RUNNER_TEMP/rouse

build_tool() {
    cd "$(dirname "$0")/../../.."
    source scripts/common.sh
    local settings=(-DCMAKE_BUILD_TYPE=Release -DROUSE_BUILD_TESTS=OFF -DROUSE_WITH_OPENSSL=OFF)
    case ${RUNNER_OS:-Linux} in
    Linux) require build ;;
    macOS) brew install libuv ;;
    Windows)
        settings+=(--toolchain "$VCPKG_INSTALLATION_ROOT/scripts/buildsystems/vcpkg.cmake"
            -DVCPKG_TARGET_TRIPLET=x64-windows-static-md -DVCPKG_MANIFEST_NO_DEFAULT_FEATURES=ON)
        ;;
    esac
    cmake -S . -B "$tree" "${settings[@]}"
    cmake --build "$tree" --config Release --parallel "$jobs"
    cmake --install "$tree" --config Release --prefix "$prefix"
}

# Adds each line of its argument, but for empty ones, to $arguments.
add_lines() {
    local line
    while IFS= read -r line; do
        [[ -z $line ]] || arguments+=("$line")
    done <<<"${1//$'\r'/}"
}

run_cases() {
    local status=0 arguments=(client --format junit --output "$ROUSE_REPORT")
    add_lines "$ROUSE_OPTIONS"
    arguments+=(--)
    add_lines "$ROUSE_COMMAND"
    # Git for Windows would otherwise rewrite any argument that looks like a path.
    MSYS2_ARG_CONV_EXCL='*' "$prefix/bin/rouse-repro" "${arguments[@]}" || status=$?
    ((status != 1)) || cat "$ROUSE_REPORT"
    return "$status"
}

case $1 in
build) build_tool ;;
run) run_cases ;;
esac
