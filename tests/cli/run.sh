# shellcheck shell=bash disable=SC2154,SC2016
# Running programs: the verdict, the process tree, options.

test_clean_run_keeps_stdin_and_stdout() {
  scenarios
  [[ $(echo x | cudacheck ./app copy echo 2>output) == x ]] || fail "stdout is not the program's alone"
  says "no memory errors found" "timings mean nothing" "verdict: clean"
}

test_verdict_survives_a_hidden_status() {
  scenarios
  exits 1 cudacheck sh -c './app set-overrun; ./app copy; exit 0'
  says "verdict: errors (1 error; 2 processes)"
  exits 7 cudacheck --exitcode 7 sh -c './app set-overrun hide-status; true'
}

test_own_failure_is_kept() {
  scenarios
  exits 3 cudacheck --no-detect-leaks ./app fail
  says "verdict: clean" "failed, with status 3"
  exits 0 cudacheck --no-detect-leaks --check-exit-code no ./app fail
}

test_crashes_are_incomplete() {
  scenarios
  exits 139 cudacheck ./app crash
  says "verdict: incomplete" "died of SIGSEGV"
  exits 125 cudacheck sh -c './app kill; true'
  says "verdict: incomplete" "app was killed"
  exits 1 cudacheck sh -c './app set-overrun kill; true'
}

test_no_cuda_call_is_no_pass() {
  scenarios
  exits 125 cudacheck true
  says "no CUDA call was seen"
  exits 125 cudacheck sh -c 'env -i ./app; true'
  exits 0 cudacheck --require-cuda-init no true
  exits 125 cudacheck app
  says "did you mean ./app?"
}

test_a_runtime_that_cannot_be_patched_is_no_pass() {
  scenarios
  exits 125 cudacheck /lib64/ld-linux-x86-64.so.2 ./app overrun
  says "verdict: incomplete" "ld.so"
  strip -x app
  exits 125 cudacheck ./app overrun
  says "verdict: incomplete" "do not strip it"
  exits 125 cudacheck doctor ./app
}

test_require_launch() {
  scenarios
  exits 125 cudacheck --require-launch --save run.jsonl ./app copy
  says "no kernel was launched"
  exits 125 cudacheck report run.jsonl
  exits 0 cudacheck --require-launch ./app launch
}

test_background_child_is_waited_for() {
  scenarios
  exits 1 cudacheck sh -c '(sleep 0.3; ./app leak) & exit 0'
  says "[leak]"
}

test_timeout_ends_the_tree_and_keeps_findings() {
  scenarios
  exits 125 cudacheck --timeout 1 sh -c 'trap "" TERM; ./app wait & wait'
  says "ended after 1 second" "verdict: incomplete"
  exits 1 cudacheck --timeout 3 ./app set-overrun wait
}

# The note comes after some seconds of kernels, however long those take to pass.
test_a_run_that_is_stopped_names_its_kernel() {
  scenarios
  mkfifo notes
  cudacheck --junit out.xml ./app churn-forever 2>notes &
  while read -r line; do
    echo "$line"
    # A signal that interrupts the writing of the note itself finds the report locked.
    [[ $line != *"has run "*" times"* ]] || { sleep 0.3 && kill -TERM $!; }
  done <notes >output
  local kernel
  kernel="kernel churn, launched at scenarios.cu:$(line_of churn-forever)"
  says "$kernel, has run" "stopped while it was busy with $kernel; --quick" "verdict: incomplete"
  grep -qF "$kernel" out.xml || fail "the report does not name the kernel"
}

test_skipped_and_sampled_launches_show_in_every_format() {
  scenarios
  exits 0 cudacheck --no-skip-repeats --quick ./app churn churn
  lacks skipped quick=1
  exits 125 cudacheck --quick --save run.jsonl ./app churn churn churn churn-long
  holds '.[] | select(.type == "summary") | .skipped_launches == 2 and .quick.launches == 1' run.jsonl
  for format in text html junit sarif gradescope roster log-file; do
    exits 125 cudacheck report "--$format" - run.jsonl
    says "with exact results: 2 launches" "quick=1 ran under 0.1% of the blocks of 1 launch"
  done
}

test_signals_are_forwarded() {
  scenarios
  mkfifo ready
  cudacheck --junit out.xml ./app wait >ready 2>output &
  read -r <ready
  grep -q "stopped before the end" out.xml || fail "a killed run would leave no result"
  kill -TERM $!
  local status=0
  wait $! || status=$?
  [[ $status == 143 ]] || fail "status $status"
  says "app died of SIGTERM"
}

test_a_signal_ends_the_orphans_too() {
  mkfifo ready
  cudacheck sh -c 'sleep 1000 & echo $!; wait' >ready 2>output &
  local orphan status=0
  read -r orphan <ready
  kill -TERM $!
  wait $! || status=$?
  [[ $status == 143 && ! -e /proc/$orphan ]] || fail "status $status"
}

test_program_filter() {
  scenarios
  cp app reference
  exits 0 cudacheck --skip-programs 'ref*' sh -c './reference; ./app'
  lacks "2 processes"
  exits 125 cudacheck --programs other sh -c './app; true'
  says "--programs or --skip-programs may have left"
  exits 1 cudacheck --programs ./app ./app leak
}

test_arguments_reach_the_program() {
  exits 0 cudacheck --require-cuda-init=no printf '[%s]' --help -- '' 'a b' --device
  says "[--help][--][][a b][--device]"
}

test_bad_flags_are_refused() {
  exits 125 cudacheck --devcie cpu true
  says "did you mean --device?"
  exits 125 cudacheck --device cpx true
  says "did you mean 'cpu'?"
  exits 125 cudacheck --suppressions missing.txt true
  says "missing.txt"
  exits 125 cudacheck --html /proc/none/report.html true
  says "cannot write"
  exits 125 cudacheck --advice 1 true
  says "--advice is a switch"
  exits 0 cudacheck --require-cuda-init no --advice true
  exits 0 cudacheck --help
  says "--halt-on-error" "cudacheck build"
  exits 0 cudacheck --version
}

test_config_file_ranks_lowest() {
  scenarios
  printf '\xef\xbb\xbf# course\r\nexitcode = 9 \r\n\r\nsuppressions = "known: leaks"\r\n' >cudacheck.conf
  echo 'leak:staff_code' >'known: leaks'
  mkdir below && cd below || exit
  exits 9 cudacheck ../app staff-leak set-overrun
  says "suppressed 1 time: leak:staff_code" "cudacheck.conf"
  CUDACHECK_OPTIONS=device=cpu:exitcode=8 exits 8 cudacheck ../app leak
  CUDACHECK_OPTIONS=device=cpu:exitcode=8 exits 7 cudacheck --exitcode=7 ../app leak
  exits 1 cudacheck --no-config ../app staff-leak
  exits 1 cudacheck --no-config --save run.jsonl ../app staff-leak
  exits 0 cudacheck report run.jsonl
  says "using " "cudacheck.conf"
  echo 'devise = cpu' >cudacheck.conf
  exits 125 cudacheck ../app
  says "line 1" "did you mean 'device'?"
}

test_baseline_lists_without_counting() {
  scenarios
  exits 1 cudacheck --save staff.jsonl ./app staff-leak
  scenarios -O2 -g -lineinfo -Xcompiler -fno-pie,-no-pie # another build, which inlines it
  exits 0 cudacheck --baseline staff.jsonl ./app staff-leak
  says "in the baseline, not counted" "verdict: clean"
  exits 1 cudacheck --baseline staff.jsonl ./app staff-leak leak
}

test_baseline_hides_nothing_new() {
  scenarios
  exits 1 cudacheck --save staff.jsonl ./app staff-helper staff-leak
  exits 1 cudacheck --baseline staff.jsonl ./app staff-helper leak
  says "(1 error, 1 in the baseline)" "no longer found: leak at scenarios.cu:$(line_of '&kept')"
  exits 1 cudacheck --save student.jsonl ./app staff-helper leak
  exits 1 cudacheck report --baseline staff.jsonl --sarif out.sarif --text - student.jsonl
  says "(1 error, 1 in the baseline)" "no longer found"
  holds '[.[0].runs[0].results[].baselineState] | sort == ["new", "unchanged"]' out.sarif
  exits 0 cudacheck --baseline staff.jsonl ./app staff-leak staff-helper
  lacks "no longer found"
}

test_quiet() {
  scenarios
  CUDACHECK_OPTIONS="" exits 0 cudacheck -q --device cpu --padding 8 ./app launch
  [[ ! -s output ]] || fail "a clean run is not silent"
  exits 1 cudacheck --quiet ./app leak
  says "[leak]" "verdict: errors"
  exits 0 cudacheck --quiet ./app quit
  says "clean, but leak was off"
}

test_uncounted_crash_is_not_clean() {
  scenarios
  echo 'host-deref:*' >hide
  exits 125 cudacheck --suppressions hide sh -c './app deref; true'
  says "verdict: incomplete"
}

test_expect() {
  scenarios
  exits 0 cudacheck --expect host-deref ./app deref
  exits 1 cudacheck --expect host-deref ./app leak
  exits 1 cudacheck --expect leak ./app
}

test_stand_in_driver() {
  nvcc -g "$programs/driver.cpp" -lcuda -o driver
  if ldd driver | grep -q 'libcuda.so.1 => /'; then echo "skipped: there is a real driver" && exit 77; fi
  CUDACHECK_OPTIONS="" exits 0 cudacheck ./driver
  says "warp of 32" "CPU device"
  exits 125 cudacheck ./driver more
  says "does not have cuTexRefCreate" "verdict: incomplete"
  exits 125 cudacheck doctor ./driver
  says cuTexRefCreate
  lacks cuInit
}

test_gdb_stops_in_the_users_frame() {
  needs gdb
  scenarios
  printf 'print count\ncontinue\nprint what\ncontinue\n' >commands
  exits 1 cudacheck --gdb ./app set-overrun deref <commands
  says "scenarios.cu:$(line_of '(count + 1)')" '$1 = 8' '$2 = "deref"'
}

test_mpirun() {
  needs mpirun
  scenarios
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  exits 0 mpirun -n 3 cudacheck --exitcode 0 --save 'ranks/%q{OMPI_COMM_WORLD_RANK}.jsonl' ./app leak
  exits 1 cudacheck report ranks
  says "3 times in 3 processes" "ranks/2.jsonl"
  exits 1 cudacheck --exitcode 1 mpirun -n 1 ./app : -n 1 sh -c './app leak; true'
  says "verdict: errors (1 error; 2 processes)"
}
