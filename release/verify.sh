#!/usr/bin/env bash
# Everything about a release that one x86-64 Linux machine can check. See docs/install.md.
#
#   release/verify.sh [STEP...]   all steps by default; the others need `wheel` to have run
#   VERIFY_DIR                    where environments and logs are kept, outside the checkout
#   VERIFY_RUNNER                 a command to put before each build or test run, such as `nice`
set -euo pipefail

STEPS=(wheel workflows oldest newest git_url speed old_cpus neon clang no_openmp sanitizers
    free_threaded)
OLDEST=3.11
NEWEST=3.14
MAX_WHEEL_BYTES=3000000

SCRIPT=$(realpath "$0")
ROOT=$(dirname "$(dirname "$SCRIPT")")
WORK=$(realpath -m "${VERIFY_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/csom-verify}")
PYTHON=${PYTHON:-python3}
SUITE=$WORK/suite
export PATH=$WORK/tools/bin:$PATH CSOM_OPENMP=require
unset PYTHONPATH CSOM_SIMD
cd "$ROOT"
KERNEL_TESTS=(tests/core tests/test_search*.py tests/training/test_{learner*,neighborhoods}.py)

step_wheel() {
    rm -rf dist wheelhouse "$SUITE"
    "$WORK/tools/bin/python" -m build --installer uv --sdist --outdir dist "$ROOT"
    # The sdist without its package, so that tests can only import an installed csom.
    mkdir "$SUITE"
    tar -xf dist/*.tar.gz -C "$SUITE" --strip-components 1
    rm -r "$SUITE"/csom "$SUITE"/csom.egg-info
    build plain "$PYTHON"
    auditwheel repair --wheel-dir wheelhouse built/plain/*.whl
    abi3audit --strict --summary wheelhouse/*-cp311-abi3-*.whl
    twine check --strict dist/*.tar.gz wheelhouse/*.whl
    stat --format '%n: %s bytes' wheelhouse/*.whl
    (($(stat --format %s wheelhouse/*.whl) < MAX_WHEEL_BYTES))
    install_without_compiler wheel "$PYTHON"
}

step_workflows() {
    conda_environment linters actionlint shellcheck
    PATH=$WORK/conda/linters/bin:$PATH
    cd "$ROOT"
    actionlint .github/workflows/*.yml
    shellcheck release/*.sh
    expect_identifiers linux x86_64,aarch64 {many,musl}linux_{x86_64,aarch64}
    expect_identifiers macos x86_64,arm64 macosx_{x86_64,arm64}
    expect_identifiers windows AMD64 win_amd64
}

step_oldest() {
    conda_environment oldest "python=$OLDEST"
    uv pip compile --quiet --python conda/oldest/bin/python --resolution lowest-direct \
        --only-binary :all: --no-deps --extra plot --extra cli "$SUITE/pyproject.toml" >oldest.txt
    install_without_compiler oldest conda/oldest/bin/python --constraint oldest.txt
    add_test_tools oldest wheelhouse/*.whl --constraint oldest.txt
    run_tests "$WORK/env/oldest/bin/python" -m pytest
}

step_newest() {
    conda_environment newest "python=$NEWEST" "python_abi=*=*_cp${NEWEST/./}"
    install_without_compiler newest conda/newest/bin/python
    add_test_tools newest wheelhouse/*.whl
    run_tests "$WORK/env/newest/bin/python" -m pytest
}

step_git_url() {
    uv venv --clear --python "$PYTHON" env/source
    heavy pip --python env/source/bin/python install --no-compile "git+file://$ROOT"
    check_install env/source/bin/python --openmp system
}

step_speed() {
    heavy "$PYTHON" "$SUITE/release/compare_speed.py" env/{wheel,source}/bin/python
}

step_old_cpus() {
    [[ $(uname -m) == x86_64 ]] || fail "This step needs an x86-64 machine."
    need qemu-x86_64 qemu-user
    # NumPy's own import crashes if its BLAS is set to use instructions that the CPU lacks.
    export OPENBLAS_CORETYPE=Nehalem
    heavy qemu-x86_64 -cpu Nehalem env/wheel/bin/python "$CHECK" --best portable
    heavy qemu-x86_64 -cpu Haswell env/wheel/bin/python "$CHECK" --best avx2
}

step_neon() {
    need qemu-aarch64 qemu-user
    need aarch64-linux-gnu-gcc gcc-aarch64-linux-gnu
    conda_environment arm --platform linux-aarch64 --no-pyc "python=$NEWEST" \
        "python_abi=*=*_cp${NEWEST/./}"
    CC=aarch64-linux-gnu-gcc LDSHARED="aarch64-linux-gnu-gcc -shared" \
        CPPFLAGS="-I$WORK/conda/arm/include/python$NEWEST" _PYTHON_HOST_PLATFORM=linux-aarch64 \
        build arm "$PYTHON"
    uv pip install --python "$PYTHON" --python-version $NEWEST --only-binary :all: \
        --python-platform aarch64-manylinux_2_28 --target env/arm --reinstall-package csom \
        built/arm/*.whl pytest hypothesis
    local python=(qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu neoverse-n1
        "$WORK/conda/arm/bin/python")
    export PYTHONPATH=$WORK/env/arm
    heavy "${python[@]}" "$CHECK" --openmp system --best neon
    run_tests "${python[@]}" -m pytest -k neon "${KERNEL_TESTS[@]}"
}

step_clang() {
    need clang "clang libomp-dev"
    # The route that macOS takes. The warnings are for the extensions to C that MSVC lacks.
    mkdir -p libomp
    ln -sfn "$(clang -print-resource-dir)/include" libomp/include
    ln -sfn "$(realpath "$(clang -print-resource-dir)/../..")" libomp/lib
    clang -std=c11 -fsyntax-only -pedantic -Wvla -Werror "$ROOT"/csom/_core/simd/*.c
    CC=clang CSOM_OPENMP_PREFIX=$WORK/libomp build clang "$PYTHON"
    install_built clang "$PYTHON"
    check_install env/clang/bin/python --openmp system
    run_tests "$WORK/env/clang/bin/python" -m pytest "${KERNEL_TESTS[@]}" tests/test_process.py
}

step_no_openmp() {
    # Plain C is the form of the portable kernels that MSVC gets.
    export CSOM_OPENMP_PREFIX=$WORK/nothing CSOM_CFLAGS="-O1 -DCSOM_PLAIN_C"
    # A compiler that refuses the flag, as Apple's does.
    # shellcheck disable=SC2016
    printf '#!/bin/sh\ncase "$*" in *-fopenmp*) exit 1;; esac\nexec cc "$@"\n' >cc-without-openmp
    chmod +x cc-without-openmp
    export CC=$WORK/cc-without-openmp
    if build refused "$PYTHON" >refused.txt 2>&1; then
        fail "a release build succeeded without OpenMP"
    fi
    grep "CSOM_OPENMP=require is set" refused.txt
    CSOM_OPENMP=auto build serial "$PYTHON" >serial.txt 2>&1
    grep "csom will run on one thread" serial.txt
    install_built serial "$PYTHON"
    check_install env/serial/bin/python --openmp absent
    run_tests "$WORK/env/serial/bin/python" -m pytest tests/test_process.py
    run_tests "$WORK/env/serial/bin/python" -m pytest -k portable "${KERNEL_TESTS[@]}"
}

step_sanitizers() {
    need gcc gcc
    local sanitize=-fsanitize=address,undefined
    CC=gcc CSOM_CFLAGS="-O1 -g1 $sanitize -fno-sanitize-recover=all" LDFLAGS=$sanitize \
        build sanitized "$PYTHON"
    install_built sanitized "$PYTHON"
    # CPython leaks at exit by design. ASan needs libstdc++ at start-up to see C++ exceptions, and
    # its bookkeeping would fail the tests that limit memory.
    run_tests env UBSAN_OPTIONS=print_stacktrace=1 \
        ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=2 \
        LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so.6)" \
        "$WORK/env/sanitized/bin/python" -m pytest --capture=sys \
        -k "not no_large_table and not memory"
}

step_free_threaded() {
    conda_environment free "python-freethreading=$NEWEST"
    build free conda/free/bin/python
    install_built free conda/free/bin/python --excludes <(echo polars) # it has no such wheel
    check_install env/free/bin/python --openmp system
    run_tests env PYTHON_GIL=0 "$WORK/env/free/bin/python" -m pytest
}

fail() {
    echo "$1" >&2
    exit 1
}

need() { # PROGRAM PACKAGES
    command -v "$1" >/dev/null || fail "$1 is missing. On Debian or Ubuntu: apt-get install $2"
}

heavy() {
    ${VERIFY_RUNNER:-} "$@"
}

install_tools() {
    need cc build-essential
    need git git
    [[ -x tools/bin/pip ]] || "$PYTHON" -m venv tools
    [[ -x tools/bin/uv ]] || tools/bin/pip install --quiet --upgrade pip uv
    uv pip install --quiet --python tools abi3audit auditwheel build cibuildwheel patchelf twine
}

conda_environment() { # NAME PACKAGE...
    command -v micromamba >/dev/null ||
        fail "micromamba is missing. It fetches the other Pythons: https://mamba.readthedocs.io"
    [[ -d conda/$1/bin ]] || micromamba create --quiet --yes --prefix "$WORK/conda/$1" \
        --override-channels --channel conda-forge "${@:2}"
}

build() { # NAME PYTHON: the sdist into built/NAME
    rm -rf "built/$1"
    heavy uv build --wheel --python "$2" --out-dir "built/$1" dist/*.tar.gz
}

install_without_compiler() { # NAME PYTHON PIP_OPTION...
    uv venv --clear --python "$2" "env/$1"
    env PATH=/nonexistent "$WORK/tools/bin/pip" --python "env/$1/bin/python" install \
        --only-binary :all: --no-compile "${@:3}" wheelhouse/*.whl
    check_install "env/$1/bin/python"
}

install_built() { # NAME PYTHON UV_OPTION...
    uv venv --clear --python "$2" "env/$1"
    add_test_tools "$1" "built/$1"/*.whl "${@:3}"
}

add_test_tools() { # NAME WHEEL UV_OPTION...
    uv pip install --python "env/$1" "$2[test]" "${@:3}"
}

check_install() { # PYTHON OPTION...
    heavy env PATH=/nonexistent "$1" "$CHECK" "${@:2}"
}

run_tests() { # COMMAND...
    (cd "$SUITE" && heavy "$@" --quiet --tb=short --continue-on-collection-errors)
}

expect_identifiers() { # PLATFORM ARCHITECTURES TAG...
    local found tag
    found=$(cibuildwheel --print-build-identifiers --platform "$1" --archs "$2")
    echo "$found"
    for tag in "${@:3}"; do
        grep -qx "cp${OLDEST/./}-$tag" <<<"$found" || fail "no abi3 wheel for $tag"
        grep -qx "cp${NEWEST/./}t-$tag" <<<"$found" || fail "no free-threaded wheel for $tag"
    done
}

main() {
    local step failed=0
    [[ $(uname) == Linux ]] || fail "These checks need Linux."
    (($#)) || set -- "${STEPS[@]}"
    for step; do
        [[ " ${STEPS[*]} " == *" $step "* ]] || fail "No step $step. The steps are: ${STEPS[*]}"
    done
    install_tools
    for step; do
        # A process of its own, as `set -e` does not hold in a function whose status is tested.
        if "$SCRIPT" --step "$step" >"logs/$step.log" 2>&1; then
            echo "passed  $step"
        else
            echo "FAILED  $step: $WORK/logs/$step.log ends with"
            tail -n 15 "logs/$step.log"
            [[ $step != wheel ]] || exit 1
            failed=1
        fi
    done
    echo "Logs are in $WORK/logs"
    return $failed
}

PYTHON=$("$PYTHON" -c 'import sys; print(sys._base_executable)')
CHECK=$SUITE/release/check_install.py
export PYTHON VERIFY_DIR=$WORK
mkdir -p "$WORK/logs"
cd "$WORK"
if [[ ${1:-} == --step ]]; then "step_$2"; else main "$@"; fi
