#!/usr/bin/env bash
# Runs what `cargo xtask pack` packed, on a GPU host. Needs bash, coreutils, tar and xz.
set -uo pipefail
shopt -s nullglob

usage() {
    cat <<'USAGE'
usage: run.sh [OPTION]... [STEP]... [-- ARGUMENT...]

Steps, run in the order given [default: tests]:
  tests       every test binary, ignored tests included
  sanitize    the same under compute-sanitizer's memcheck, but for tests in a module `faults`, and
              those with `take_under`, which would count the sanitizer's memory
  racecheck, initcheck, synccheck
              the same under that tool
  samples     `samples all`
  bench       the benchmark, with the ARGUMENTs
  FILE.sh     a script of your own, which finds the binaries in $PACK/bin and $PACK/tests

Options:
  --binary TEXT    only test binaries with TEXT in their PACKAGE/NAME; may be repeated
  --test TEXT      only tests with TEXT in their names; may be repeated
  --skip TEXT      leave out tests with TEXT in their names; may be repeated
  --sample NAME    only this sample; may be repeated
  --limit SECONDS  the time after which one binary is stopped [default: 600]
  --logs DIR       where each STEP.log and summary.txt go [default: logs]

Variables:
  PACK             a folder that pack.tar.xz is already unpacked in [default: unpack it beside run.sh]
  CUDA_TARGET      what tests and samples run on [default: gpu]
  SANITIZER_FLAGS  more options for compute-sanitizer
USAGE
}

refuse() {
    echo "run.sh: $1; see run.sh --help" >&2
    exit 2
}

steps=() binary_filters=() test_options=() samples=() limit=600 logs=logs
while (($#)); do
    case $1 in
        tests | sanitize | racecheck | initcheck | synccheck | samples | bench | *.sh) steps+=("$1") ;;
        --binary | --test | --skip | --sample | --limit | --logs)
            (($# > 1)) || refuse "$1 needs a value"
            case $1 in
                --binary) binary_filters+=("$2") ;;
                --test) test_options+=("$2") ;;
                --skip) test_options+=(--skip "$2") ;;
                --sample) samples+=("$2") ;;
                --limit) limit=$2 ;;
                --logs) logs=$2 ;;
            esac
            shift
            ;;
        --) shift && break ;;
        -h | --help) usage && exit 0 ;;
        *) refuse "'$1' is neither a step nor an option" ;;
    esac
    shift
done
[[ $limit =~ ^[1-9][0-9]*$ ]] || refuse "--limit takes a number of seconds, not '$limit'"
((${#steps[@]})) || steps=(tests)
((${#samples[@]})) || samples=(all)

if [[ -z ${PACK:-} ]]; then
    here=$(dirname -- "${BASH_SOURCE[0]}")
    PACK=$here/unpacked
    rm -rf -- "$PACK" && mkdir -- "$PACK" && tar -xJC "$PACK" <"$here/pack.tar.xz" || exit 2
fi
PACK=$(realpath -e -- "$PACK") && mkdir -p -- "$logs" && logs=$(realpath -- "$logs") || exit 2
export PACK IMAGEKIT_BIN=$PACK/bin/imagekit CUDA_TARGET=${CUDA_TARGET:-gpu} PYTHONUNBUFFERED=1
summary=$logs/summary.txt
output=$(mktemp) || exit 2
trap 'rm -f -- "$output"' EXIT
: >"$summary"
passed=0 failed=0

# record VERDICT NAME DETAIL: counts one result. The summary grows as we go, so a run that is cut off has one.
record() {
    if [[ $1 == ok ]]; then ((passed += 1)); else ((failed += 1)); fi
    printf '%-7s %-10s %-34s %s\n' "$1" "$step" "$2" "$3" >>"$summary"
}

# attempt NAME FOLDER COMMAND...: runs one program under the time limit, and goes on whatever happens.
attempt() {
    local name=$1 folder=$2 start=$SECONDS status verdict counts
    shift 2
    echo "==== $step $name" | tee -a "$log"
    (cd "$folder" && timeout --kill-after=10 "$limit" "$@") </dev/null 2>&1 | tee -a "$log" >"$output"
    status=${PIPESTATUS[0]}
    case $status in
        0) verdict=ok ;;
        124) verdict=TIMEOUT ;;
        *) verdict=FAILED ;;
    esac
    counts=$(grep -aoE '[0-9]+ passed; [0-9]+ failed' "$output" | tail -n 1)
    [[ $counts == '0 passed; 0 failed' || -z $counts && $name == */* ]] || ran_something=1
    counts+=$(grep -aoE ' [A-Z]+ SUMMARY: .*' "$output" | tail -n 1)
    record "$verdict" "$name" "$((SECONDS - start)) s, exit $status${counts:+; $counts}"
    if ((status)); then
        { grep -aE '^test .* FAILED$|^========= [A-Z][a-z]' "$output" || tail -n 3 "$output"; } |
            head -n 8 | cut -c 1-160 | sed 's/^/          /' >>"$summary"
    fi
}

is_selected() {
    local filter
    for filter in "${binary_filters[@]}"; do
        [[ $1 == *"$filter"* ]] && return
    done
    ((${#binary_filters[@]} == 0))
}

# run_tests [WRAPPER...]: runs each selected test binary, under the sanitizer if one is given.
run_tests() {
    local binary name failed_before=$failed options=(--include-ignored "${test_options[@]}")
    (($#)) && options+=(--skip faults:: --skip take_under)
    ran_something=0
    for binary in "$PACK"/tests/*/*; do
        name=${binary#"$PACK"/tests/}
        is_selected "$name" && attempt "$name" "${binary%/*}" "$@" "$binary" "${options[@]}"
    done
    ((ran_something || failed > failed_before)) || record FAILED - "no packed test matches the filters"
}

# Tests provoke driver errors on purpose, and some binaries never touch the GPU: neither is a finding.
# The tests run one at a time: the sanitizer can deadlock when one thread plans a transform while another loads a kernel.
sanitize() {
    local flags
    read -ra flags <<<"${SANITIZER_FLAGS:-}"
    RUST_TEST_THREADS=${RUST_TEST_THREADS:-1} run_tests compute-sanitizer --tool "$1" --error-exitcode 86 --report-api-errors no \
        --require-cuda-init no --target-processes all "${flags[@]}"
}

run_program() {
    if [[ -x $PACK/bin/$1 ]]; then
        attempt "$*" . "$PACK/bin/$1" "${@:2}"
    else
        record FAILED "$1" "it is not in this pack"
    fi
}

for given in "${steps[@]}"; do
    step=$(basename -s .sh -- "$given")
    log=$logs/$step.log
    : >"$log"
    case $given in
        *.sh) attempt "$given" . bash -- "$given" ;;
        tests) run_tests ;;
        sanitize) sanitize memcheck ;;
        *check) sanitize "$given" ;;
        samples) for sample in "${samples[@]}"; do run_program samples "$sample"; done ;;
        bench) run_program bench "$@" ;;
    esac
done

echo "$passed ok, $failed failed; the logs are in $logs" >>"$summary"
echo
cat "$summary"
((failed == 0))
