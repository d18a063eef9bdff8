# shellcheck shell=bash disable=SC2154,SC2016
# Test suites: ctest, GoogleTest, and harnesses that take a program's stderr.

readonly on_cpu='--gtest_filter=-Share.*'

test_a_finding_is_shown_once_wherever_stderr_goes() {
  scenarios
  local command
  for command in './app overrun' './app overrun 2>/dev/null' './app overrun 2>&1 | cat' \
    './app overrun 2>&-; ./app overrun 2>kept.log' 'cudacheck ./app overrun' 'cudacheck ./app overrun 2>/dev/null'; do
    exits 1 cudacheck sh -c "$command"
    once "[out-of-bounds]"
  done
  grep -qF "[out-of-bounds]" kept.log || fail "the user's own log lacks the finding"
  exits 1 cudacheck --max-reports 1 --print-suppressions sh -c './app overrun leak 2>/dev/null'
  says "1 further finding" "to suppress it"
  exits 0 cudacheck sh -c 'test -z "$(./app launch 2>&1)"'
}

test_googletest_names_its_tests() {
  suite
  exits 1 cudacheck --junit out.xml --save run.jsonl ./unit_tests "$on_cpu"
  once "in test      Fill.One_more" "in test      Keep.Forever" "[out-of-bounds]" "16 streams are never"
  lacks testing::
  in_xml 'count(//testcase[failure])' 3 out.xml
  local name
  for name in Fill.One_more Keep.Forever Some/Sizes.Fit/1; do
    in_xml "count(//testcase[@name='$name']/failure)" 1 out.xml
  done
  in_xml 'count(//testcase[@name="Fill.Exact" or @name="Some/Sizes.Fit/0"]/system-out)' 2 out.xml
  exits 1 cudacheck report run.jsonl
  says "These 2 tests have it: Fill.One_more, Some/Sizes.Fit/1"
}

test_googletest_goes_on_without_a_test_that_needs_a_gpu() {
  suite
  exits 1 cudacheck --junit out.xml ./unit_tests
  in_xml 'count(//testcase[@name="Share.ByHandle"]/error)' 1 out.xml
  exits 1 cudacheck --skip-unsupported --junit out.xml ./unit_tests
  once "[out-of-bounds]" "[leak]" "skipped: Share.ByHandle, since the CPU device does not have cudaIpcGetMemHandle"
  in_xml 'count(//testcase[@name="Share.ByHandle"]/skipped)' 1 out.xml
  exits 0 cudacheck --skip-unsupported --json all.jsonl ./unit_tests --gtest_filter='*Exact:Share.*'
  exits 0 cudacheck report all.jsonl
  says "verdict: clean, but 1 test was skipped"
  exits 125 cudacheck --skip-unsupported --strict ./unit_tests --gtest_filter='*Exact:Share.*'
  exits 125 cudacheck --skip-unsupported sh -c './unit_tests --gtest_filter=*Exact:Share.*; true'
  exits 77 cudacheck --skip-unsupported ./unit_tests --gtest_also_run_disabled_tests --gtest_filter='*ByInstruction'
  exits 77 cudacheck --skip-unsupported --points '*=1' --roster - ./unit_tests --gtest_filter='Share.*'
  says "verdict: skipped" '"skipped",,' "look at it"
  lacks "itself failed"
}

test_ctest_names_its_tests() {
  scenarios
  suite
  cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.22)
project(user NONE)
enable_testing()
set(app ${PROJECT_SOURCE_DIR}/app)
add_test(NAME good COMMAND ${app} launch)
set_tests_properties(good PROPERTIES FAIL_REGULAR_EXPRESSION "[Ee]rror")
add_test(NAME "O'Neill: a script" COMMAND sh -c "cd / && exec '${app}' overrun")
foreach(mistake copy leak)
  add_test(NAME by_variable_${mistake} COMMAND sh -c "'${app}' $MISTAKE")
  set_tests_properties(by_variable_${mistake} PROPERTIES ENVIRONMENT MISTAKE=${mistake})
endforeach()
add_test(NAME host_only COMMAND true)
add_test(NAME units COMMAND ${PROJECT_SOURCE_DIR}/unit_tests --gtest_filter=*Exact:Keep.*)
END
  exits 0 cmake -B build
  exits 8 cudacheck --junit out.xml ctest --test-dir build -j 2 --output-on-failure
  once "[out-of-bounds]" "in test      O'Neill: a script" "in test      by_variable_leak" \
    "in test      units: Keep.Forever" "3 tests failed out of 6"
  in_xml 'count(//testcase[@name="good" or @name="by_variable_copy" or @name="units: Fill.Exact"]/system-out)' 3 out.xml
  in_xml 'count(//testcase[@name="host_only"]/skipped)' 1 out.xml
  in_xml 'count(//testcase[@name="units"])' 0 out.xml
}

test_a_forked_watchdog_is_not_waited_for() {
  scenarios
  exits 0 cudacheck --timeout 60 ./app watchdog launch
  says "app sleeps in the background and has not used CUDA"
  exits 1 cudacheck sh -c '(sleep 2; ./app leak) & ./app'
  exits 1 cudacheck sh -c './app nap leak & ./app'
}
