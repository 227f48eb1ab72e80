# The tests that a slow build leaves to ./dev soak. The default build runs every one of them,
# and in the slow build another test that stays goes through the same code.
# shellcheck shell=bash

# repeats_of PRESET: prints a pattern for ctest, or nothing.
repeats_of() {
    local IFS='|' tests=()
    case $1 in
    # The conformance suite covers libuv's back end, "sim" and "explore" cover the simulator, and
    # repro.* cover the tool that plays the matrix.
    asan) tests=('streams.*.libuv' conformance.sim inspect.{healthy,command} matrix) ;;
    # What stays is where threads meet: the library's suites, the echo server, repro.Clients and a sweep.
    tsan)
        tests=('streams.*.libuv' streams.{Proxy,LineClient,FetchHead,FileServer}.epoll 'interop.*'
            model exhaustion faults.libuv matrix sweep.saving
            repro.{CommandLine,Connections,Http,Processes,Reports,Serve,Servers,Verdicts})
        ;;
    # The simulator is the same code on every system, and "sim" and "explore" run it under Wine.
    windows) tests=(conformance.sim) ;;
    *) return ;;
    esac
    echo "^(${tests[*]})\$"
}

# run_suite PRESET [CTEST_ARGUMENT...]: with any argument, ctest chooses among all the tests.
run_suite() {
    if (($# > 1)) || [[ ! $(repeats_of "$1") ]]; then
        run_tests "$@"
    else
        run_tests "$1" -E "$(repeats_of "$1")"
        echo "Left to ./dev soak in this build: $(repeats_of "$1")"
    fi
    [[ $1 != tsan ]] || echo "TSan leaves to ./dev soak the cases of conformance and patterns on the virtual clock"
}

# run_repeats PRESET
run_repeats() {
    run_tests "$1" -R "$(repeats_of "$1")"
}
