# shellcheck shell=bash disable=SC2154,SC2016
# The formats, read back by other tools.

test_junit() {
  needs xmllint
  scenarios
  exits 1 cudacheck --junit out.xml ./app set-overrun leak
  [[ $(xmllint --xpath 'count(//testcase/failure)' out.xml) == 2 ]] || fail "$(cat out.xml)"
  exits 0 xmllint --xpath 'string(//failure)' out.xml
  says '&& "</pre><script>"'
  exits 125 cudacheck --junit out.xml true
  [[ $(xmllint --xpath 'count(//testcase/error)' out.xml) == 1 ]] || fail "$(cat out.xml)"
}

test_what_was_left_out() {
  scenarios
  local words='leak was off since the program ended without its exit handlers'
  exits 0 cudacheck --save run.jsonl ./app launch quit
  says "$words"
  for format in --junit --sarif --html --gradescope; do
    exits 0 cudacheck report "$format" - run.jsonl
    says "$words"
  done
  exits 125 cudacheck report --strict run.jsonl
  exits 125 cudacheck --strict ./app launch quit
  exits 0 cudacheck --strict ./app launch
  exits 1 cudacheck --strict ./app overrun quit
}

test_sarif() {
  scenarios
  exits 1 cudacheck --save run.jsonl ./app set-overrun
  (cd "$programs" && cudacheck report --sarif "$folder/out.sarif" "$folder/run.jsonl") || true
  holds '.[0] | .version == "2.1.0" and (.runs[0]
         | (.tool.driver.rules[0] | .id == "out-of-bounds" and (.help.text | contains("Wrong:")))
         and (.results[0] | .level == "error" and (has("baselineState") | not)
           and (.partialFingerprints.primaryLocationLineHash | test("^[0-9a-f]+:1$"))
           and (.locations[0].physicalLocation | .region.startLine == '"$(line_of '(count + 1)')"'
             and (.artifactLocation.uri | test("^(tests/cli/programs/)?scenarios.cu$")))))' out.sarif
}

test_html_in_a_browser() {
  needs chromium
  scenarios
  exits 1 cudacheck --html page.html ./app copy set-overrun leak
  local flags=(--headless --disable-gpu --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --user-data-dir="$PWD/profile")
  ((EUID != 0)) || flags+=(--no-sandbox)
  exits 0 chromium "${flags[@]}" --dump-dom "file://$PWD/page.html"
  says '&lt;/pre&gt;&lt;script&gt;' 'class="line marked"' '36 bytes at offset 0' 'Timeline' '<rect class="copy"'
  lacks '<script'
  exits 1 cudacheck --html - ./app deref
  says '>offset 28<'
}

test_roster() {
  scenarios
  exits 0 cudacheck --save class/ada.jsonl ./app
  exits 1 cudacheck --save '=bob.jsonl' ./app leak
  exits 125 cudacheck --save class/cy.jsonl true
  exits 1 cudacheck build --save class/di.jsonl -- false
  head -c 150 class/ada.jsonl >class/ed.jsonl
  exits 1 cudacheck report --points leak=1 --points '*=2' --roster class =bob.jsonl missing.jsonl
  says '"class/ada.jsonl","clean",3,0' "\"'=bob.jsonl\",\"errors\",2,1" '"class/cy.jsonl","incomplete",,' \
    '"class/di.jsonl","did not build",0,' '"class/ed.jsonl","incomplete",,' '"missing.jsonl","incomplete",,' \
    "look at it: no CUDA call"
}

test_report_never_overwrites_its_input() {
  scenarios
  exits 0 cudacheck --save run.json ./app
  cp run.json before
  exits 0 cudacheck report --junit run.json
  cmp run.json before
}

test_no_output_overwrites_a_source_or_a_program() {
  scenarios
  echo 'int main() {}' | tee main.cu >main.h
  echo '#!/bin/sh' >script
  cksum app main.cu main.h script >before
  local flag file
  for flag in --html --log-file --save --json --log-path; do
    for file in app main.cu main.h script; do
      exits 125 cudacheck "$flag" "$file" ./app
      says "$flag would write into " "$file, which is"
    done
  done
  exits 125 cudacheck report --html main.cu run.jsonl
  exits 125 cudacheck build --save main.cu -- true
  cksum app main.cu main.h script | cmp - before
}

test_every_format_tells_of_a_failed_program() {
  scenarios
  exits 3 cudacheck --no-detect-leaks --save run.jsonl ./app fail
  local format
  for format in text html sarif gradescope roster log-file junit; do
    exits 0 cudacheck report "--$format" run.jsonl
    says "the program itself failed, with status 3"
  done
  says 'failures="1"'
  exits 1 cudacheck --text - ./app leak
  lacks "itself failed"
}

test_points_need_a_check_that_ran() {
  scenarios
  local points=(--points leak=1 --points '*=3' --gradescope results.json)
  exits 0 cudacheck "${points[@]}" --roster - ./app quit
  says '"clean",,' "look at it: points rest on checks that did not run: leak"
  holds '.[0].extra_data.needs_review' results.json
  exits 1 cudacheck "${points[@]}" --require-launch ./app deref
  holds '.[0] | .score == 1 and .extra_data.needs_review' results.json
  exits 0 cudacheck "${points[@]}" --no-detect-races ./app
  holds '.[0] | .score == 4 and (.extra_data.needs_review | not)' results.json
  exits 125 cudacheck "${points[@]}" --require-launch --roster - ./app copy
  says '"incomplete",,'
  holds '.[0] | .score == 0 and .extra_data.nothing_ran' results.json
}

test_an_incomplete_run_stays_so_in_a_shared_file() {
  scenarios
  exits 0 cudacheck --json all.jsonl ./app
  exits 125 cudacheck --json all.jsonl true
  exits 125 cudacheck --json all.jsonl --baseline missing.jsonl ./app
  exits 125 cudacheck report all.jsonl
  says "no CUDA call was seen" "missing.jsonl"
}

test_a_refusal_leaves_no_earlier_result() {
  echo stale | tee out.xml run.jsonl >out.txt
  exits 125 cudacheck --junit out.xml --save run.jsonl --baseline missing.jsonl true
  exits 125 cudacheck report --text out.txt --baseline missing.jsonl run.jsonl
  exits 1 grep stale out.xml run.jsonl out.txt
  exits 0 grep -l "cannot read .*missing.jsonl" out.xml run.jsonl out.txt
  says out.xml run.jsonl out.txt
}

test_report_merges_and_applies_a_baseline() {
  scenarios
  exits 1 cudacheck --json all.jsonl ./app staff-leak
  cp all.jsonl staff.jsonl
  exits 1 cudacheck --json all.jsonl ./app staff-leak
  exits 1 cudacheck report all.jsonl
  says "2 times in 2 processes" "(1 error; 2 processes)"
  exits 0 cudacheck report --baseline staff.jsonl all.jsonl
}

test_sanitizer_flags() {
  scenarios
  JOB=7 exits 5 cudacheck --tool=racecheck --leak-check full --error-exitcode=5 --padding 32 \
    --launch-timeout 0 --target-processes all --log-file 'log-%q{JOB}' ./app leak
  says "--padding 32 has no effect"
  lacks "--target-processes"
  grep -q '^========= Leaked 16 bytes at' log-7 || fail "no leak in the log"
  exits 0 cudacheck --leak-check=no ./app leak
  echo 'detect_leaks = 0' >cudacheck.conf
  exits 0 cudacheck --leak-check full ./app leak
}

test_other_sanitizer_flags() {
  scenarios
  echo '<?xml version="1.0"?><ComputeSanitizerOutput/>' >known.xml
  exits 1 cudacheck --force-blocking-launches yes --xml -c 3 -s 0 --kernel-name kns=fill --kernel-name 'regex=^a.*b' \
    --kernel-name-exclude 'regex=a|b' --track-unused-memory --suppressions known.xml --log-file 'log%q{NOT_SET}' \
    --save run.jsonl sh -c 'echo "$CUDA_LAUNCH_BLOCKING $CUDACHECK_OPTIONS" "$@"; ./app leak' sh --xml yes
  says "1 " "kernels=*fill*,a*b*" "'a|b' has no effect" "--launch-count 3 has no effect" "[unused-allocation]" \
    "suppressions have no effect" " --xml yes"
  lacks launch-skip skip_kernels
  exits 1 cudacheck --read run.jsonl
  says "[leak]"
  exits 0 cudacheck --force-blocking-launches --log-file log ./app
  [[ ! -s output ]] || fail "a test that fails on the word 'errors' would fail"
}

test_points_can_need_success() {
  scenarios
  local points=(--points leak=1 --points '*=3' --require-success --gradescope results.json)
  exits 3 cudacheck "${points[@]}" --no-detect-leaks ./app launch fail
  holds '.[0] | .score == 0 and (.tests[-1].output | contains("only if the program succeeds"))' results.json
  exits 1 cudacheck "${points[@]}" ./app launch leak
  holds '.[0].score == 3' results.json
  # Here the program's own status is also the checker's.
  exits 3 cudacheck "${points[@]}" --exitcode 3 ./app overrun fail
  holds '.[0].score == 0' results.json
  exits 1 cudacheck "${points[@]}" ./app launch deref
  holds '.[0].score == 0' results.json
}

# A race of two streams, as run.jsonl.
record_a_stream_race() {
  cat >race.cu <<'SOURCE'
__global__ void twice(int* data) { data[threadIdx.x] *= 2; }
int main() {
  cudaStream_t first, second;
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);
  int* data;
  cudaMalloc(&data, 128);
  cudaMemsetAsync(data, 0, 128, first);
  twice<<<1, 32, 0, second>>>(data);
  cudaFree(data);
}
SOURCE
  exits 1 cudacheck --timeline --save run.jsonl race.cu
}

test_every_format_shows_a_stream_race() {
  record_a_stream_race
  holds 'map(select(.type == "finding"))[0] | (.work | length == 2)
         and ([.stacks[].role] | contains(["other-work", "stream", "other-stream"]))' run.jsonl
  local format
  for format in text html junit sarif gradescope log-file; do
    exits 1 cudacheck report "--$format" run.jsonl
    says stream-race "the kernel twice" "other work" "this stream" "other stream" cudaStreamWaitEvent
  done
  says "========= Stream-race"
  exits 1 cudacheck report --roster run.jsonl
  says '"stream-race","the kernel twice' race.cu:9
  exits 1 cudacheck report --html run.jsonl
  says 'href="#race-1"' 'id="race-1"' 'class="race"' "in stream 1 at race.cu:8" "in stream 2 at race.cu:9"
}

test_every_format_says_that_rehearsal_is_a_sample() {
  local format complete status
  for complete in true false; do
    echo '{"type":"summary","schema":1,"device":"gpu","errors":0,"calls":9,"launches":7,"complete":'$complete',
           "rehearsal":{"kernels":2,"launches":5,"given_up":1},"process":"1"}' | tr -d '\n' >run.jsonl
    echo >>run.jsonl
    status=$([[ $complete == true ]] && echo 0 || echo 125)
    for format in text html junit sarif gradescope log-file roster; do
      exits "$status" cudacheck report "--$format" run.jsonl
      says "on a sample: some blocks of 5 launches of 2 kernels were rehearsed on the CPU, and 1 rehearsal had to be given up"
    done
  done
}

test_html_draws_the_timeline_of_an_earlier_release() {
  exits 1 cudacheck report --html "$root/tests/released/cc12475/student.jsonl"
  says '<h2>Timeline</h2>' '>the host<' 'class="life"'
}
