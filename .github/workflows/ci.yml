name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # Debian 12 is where the format and the lint set were settled.
  debian:
    name: Debian, everything in .ci/run
    runs-on: ubuntu-latest
    container:
      image: debian:12
      options: --init
    timeout-minutes: 40
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: .ci/run
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: debian
          path: |
            build/*/junit.xml
            build/packages/

  native:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: linux-gcc, os: ubuntu-latest, shell: bash, cmake: -DCMAKE_C_COMPILER=gcc }
          - { name: linux-clang, os: ubuntu-latest, shell: bash, cmake: -DCMAKE_C_COMPILER=clang }
          - { name: macos-libuv, os: macos-latest, shell: bash, cmake: '' }
          # With static libraries, as from vcpkg, so that the uploaded .exe runs by itself.
          - name: windows-mingw
            os: windows-latest
            shell: msys2
            cmake: -DOPENSSL_USE_STATIC_LIBS=ON -DLibUV_LIBRARY="$MINGW_PREFIX/lib/libuv.a"
          - { name: windows-msvc, os: windows-latest, shell: bash, vcpkg: true, cmake: '' }
          - { name: windows-clang-cl, os: windows-latest, shell: bash, vcpkg: true, cmake: -T ClangCL }
    defaults:
      run:
        shell: ${{ matrix.shell == 'msys2' && 'msys2 {0}' || 'bash' }}
    steps:
      - uses: actions/checkout@v4

      - name: Install dependencies with apt
        if: runner.os == 'Linux'
        run: source scripts/common.sh && require build test
      - name: Install dependencies with Homebrew
        if: runner.os == 'macOS'
        run: brew install check libuv openssl@3 pkgconf
      - name: Allow the largest datagrams and long listen queues
        if: runner.os == 'macOS'
        run: sudo sysctl -w net.inet.udp.maxdgram=65535 kern.ipc.somaxconn=4096
      - name: Install dependencies with MSYS2
        if: matrix.shell == 'msys2'
        uses: msys2/setup-msys2@v2
        with:
          msystem: UCRT64
          pacboy: check:p cmake:p gcc:p libuv:p ninja:p openssl:p pkgconf:p
      - name: Have CMake install dependencies with vcpkg
        if: matrix.vcpkg
        run: |
          echo "CMAKE_TOOLCHAIN_FILE=$VCPKG_INSTALLATION_ROOT/scripts/buildsystems/vcpkg.cmake" >>"$GITHUB_ENV"

      - name: Build
        run: |
          cmake -S . -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo -DROUSE_WERROR=ON ${{ matrix.cmake }} \
            ${{ matrix.vcpkg && '-DVCPKG_TARGET_TRIPLET=x64-windows-static-md' || '' }}
          cmake --build build --config RelWithDebInfo --parallel 4
          cmake --install build --config RelWithDebInfo --prefix installed
      - name: Run the half-close matrix
        run: installed/bin/rouse-repro --format junit --output matrix.xml
      - name: Run the suite
        if: ${{ !cancelled() }}
        run: >-
          ctest --test-dir build --build-config RelWithDebInfo --parallel 4 --timeout 300
          --no-tests=error --output-on-failure --output-junit junit.xml

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: ${{ matrix.name }}
          path: |
            matrix.xml
            build/junit.xml
            installed/bin/rouse-repro.exe

  action:
    name: The check-client action
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/check-client
        with:
          options: --strict
          command: |
            python3
            examples/clients/asyncio_client.py
            {host}
            {port}
            {timeout_ms}
      - uses: ./.github/actions/check-client
        with:
          mode: setup
      - run: rouse-repro client --strict --protocol https -- curl -sS -m '{timeout_s}' --cacert '{ca}' '{url}'
