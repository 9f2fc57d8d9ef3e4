#!/bin/sh
# Runs the programs of a clarray bundle. CLARRAY_DEVICE chooses the device.
set -eu
here=$(dirname -- "$0")
examples='@EXAMPLES@'

usage() {
    cat <<EOF
usage: $0 [test [ARGS...]]   run the conformance suite and the tests of clarray::opencl
       $0 opencl [ARGS...]   run only the latter
       $0 conform [ARGS...]  run the suite in child processes, with a report
       $0 bench [ARGS...]    run the benchmarks
       $0 EXAMPLE [ARGS...]  run one of: $examples
EOF
}

example() (
    program=$(mktemp)
    trap 'rm -f "$program"' EXIT
    tar -xJOf - "$1" <"$here/examples.tar.xz" >"$program"
    chmod +x "$program"
    shift
    "$program" "$@"
)

task=${1-test}
[ $# -eq 0 ] || shift
case $task in
test)
    example devices
    status=0
    "$here/clarray-conformance" test "$@" || status=$?
    "$here/opencl" "$@" || status=$?
    exit $status
    ;;
conform) exec "$here/clarray-conformance" "$@" ;;
opencl) exec "$here/opencl" "$@" ;;
bench) exec "$here/clarray-bench" "$@" ;;
-h | --help)
    usage
    exit
    ;;
esac
for name in $examples; do
    if [ "$task" = "$name" ]; then
        example "$name" "$@"
        exit
    fi
done
echo "error: there is no command or example named '$task'" >&2
usage >&2
exit 2
