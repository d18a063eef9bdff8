# Tests of the files in the folder $RELEASE, for tests/cli/harness. README.md says what they are.
# shellcheck shell=bash

starter() { compiled "$RELEASE/starter.cu" starter -g -lineinfo; }

# says_each FILTER FILE: the output has every string that the jq filter picks from the file.
says_each() {
  local texts
  needs jq
  mapfile -t texts < <(jq -r "$1" "$2")
  ((${#texts[@]})) || fail "$1 picks nothing from $2"
  says "${texts[@]}"
}

test_records_open_whole() {
  local records
  for records in "$RELEASE"/*.jsonl; do
    exits 1 cudacheck report --no-config "$records"
    says_each 'select(.type == "finding") | .check, .message, .details[], .hint,
               (.stacks[].frames[] | .function, "starter.cu:\(.line)"),
               (.stacks[] | .source[.frames[0].line - .source_first_line] | sub("^ +"; ""))' "$records"
    says_each 'select(.type == "summary") | "\(.errors) error"' "$records"
    lacks incomplete damaged
  done
}

test_records_convert() {
  local records=$RELEASE/student.jsonl
  exits 1 cudacheck report --no-config --html report.html --sarif report.sarif "$records"
  holds ".[0].runs[0].results | length == $(grep -c '"type":"finding"' "$records")" report.sarif
  exits 0 sed 's/&lt;/</g; s/&gt;/>/g' report.html
  says_each '(select(.type == "event") | .label), .access.object // empty' "$records"
}

test_baseline() {
  starter
  exits 1 cudacheck ./starter
  exits 0 cudacheck --baseline "$RELEASE/staff.jsonl" ./starter
  says '1 in the baseline'
  exits 1 cudacheck --baseline "$RELEASE/staff.jsonl" ./starter overrun
  says '[out-of-bounds]' '1 error' '1 in the baseline'
  exits 1 cudacheck report --baseline "$RELEASE/staff.jsonl" "$RELEASE/student.jsonl"
  says '1 error' '1 in the baseline'
}

test_suppressions() {
  starter
  exits 0 cudacheck --suppressions "$RELEASE/starter.supp" ./starter
  says 'suppressed 1 time'
  exits 1 cudacheck --suppressions "$RELEASE/starter.supp" ./starter overrun
  says '[out-of-bounds]'
  lacks '[leak]'
}

test_config() {
  starter
  unset CUDACHECK_OPTIONS
  exits 0 cudacheck --config "$RELEASE/cudacheck.conf" ./starter
  says '1 in the baseline' 'on the CPU device'
  exits 1 cudacheck --config "$RELEASE/cudacheck.conf" ./starter overrun
}

# Sets `value` to a value that the flag takes, or to nothing for a switch.
value_for() {
  case $1 in
    --baseline) value=("$RELEASE/staff.jsonl") ;;
    --config) value=("$RELEASE/cudacheck.conf") ;;
    --suppressions) value=("$RELEASE/starter.supp") ;;
    --color) value=(never) ;;
    --device) value=(cpu) ;;
    --expect) value=(out-of-bounds) ;;
    --points) value=(leak=2.5) ;;
    --programs) value=(starter) ;;
    --exitcode) value=(1) ;;
    --instruction-budget) value=(100000) ;;
    --cpu-threads | --max-reports | --quarantine-mb | --timeout) value=(100) ;;
    --gradescope | --html | --json | --junit | --log-file | --log-path | --roster | --sarif | --save | \
      --text | --kernels | --skip-kernels | --skip-programs) value=("for$1") ;;
    *) value=() ;;
  esac
}

# A flag that is refused gives status 125.
test_flags() {
  local flag value
  starter
  exits 125 cudacheck --no-such-flag ./starter overrun
  while read -r flag <&3; do
    value_for "$flag"
    case $flag in
      --help | --version | --expect) exits 0 cudacheck "$flag" "${value[@]}" ./starter overrun ;;
      --gdb) exits 0 cudacheck "$flag" --version ;;
      *) exits 1 cudacheck "$flag" "${value[@]}" ./starter overrun ;;
    esac
  done 3<"$RELEASE/flags.txt"
}

test_check_names() {
  local check
  starter
  sed 's/$/:no_such_function/' "$RELEASE/checks.txt" >all.supp
  exits 1 cudacheck --suppressions all.supp ./starter
  while read -r check <&3; do
    exits 0 cudacheck explain "$check"
    says "$check"
    exits "$([[ $check == leak ]] && echo 0 || echo 1)" cudacheck --expect "$check" ./starter
  done 3<"$RELEASE/checks.txt"
}
