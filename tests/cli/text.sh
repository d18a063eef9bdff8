# shellcheck shell=bash disable=SC2154
# The text of reports: which frames it shows, and where it finds their source.

readonly stubs=(__device_stub cuda_runtime.h device_atomic __libc _start cudaLaunchKernel "cudaMalloc<")

test_host_report() {
  scenarios
  exits 1 cudacheck ./app deref
  says "scenarios.cu:$(line_of 'data[7]') in perform(" '| '"  if (what == \"deref\")" \
    "called from  main  scenarios.cu:$(line_of 'perform(argv')" "allocated at allocate(int)" "fix: "
  lacks "${stubs[@]}" -lineinfo $'\e['
}

kernel_reports_have_only_user_frames() {
  exits 1 cudacheck --save run.jsonl ./app overrun template-overrun
  lacks "${stubs[@]}"
  holds '[.[] | select(.type == "finding") | .stacks[] | select(.role == "launched")
          | .frames[0].function | startswith("fill") | not] == [true, true]' run.jsonl
}

test_kernel_report() {
  scenarios
  kernel_reports_have_only_user_frames
  says "scenarios.cu:$(line_of atomicExch) in fill(int*)"
}

test_inlined_frames_in_a_fixed_address_executable() {
  scenarios -O2 -g -lineinfo -Xcompiler -fno-pie,-no-pie
  kernel_reports_have_only_user_frames
  exits 1 cudacheck ./app set-overrun
  says "scenarios.cu:$(line_of '(count + 1)') in clear_one_more" "scenarios.cu:$(line_of '"set-overrun"')"
}

test_without_line_tables() {
  scenarios -O2
  kernel_reports_have_only_user_frames
  says "--> in fill(int*)"
  [[ $(grep -c -e -lineinfo output) == 1 ]] || fail "the hint must come once"
}

test_deleted_executable() {
  scenarios
  exec 3<app && rm app
  exits 1 cudacheck /proc/self/fd/3 deref
  says "scenarios.cu:$(line_of 'data[7]')"
}

test_odd_paths_and_deleted_source() {
  mkdir 'übung 1'
  printf '#include <cuda_runtime.h>\r\nint main() {\r\n  void* p; cudaMalloc(&p, 8);  // gr\xf6\xdfe \e[2J\r\n}\r\n' >'übung 1/größe.cpp'
  exits 1 cudacheck --json run.jsonl 'übung 1/größe.cpp' -o app
  says "--> übung 1/größe.cpp:3 in main" "cudaMalloc(&p, 8);"
  lacks $'\e' $'\r' "is newer"
  touch -d '1 hour' 'übung 1/größe.cpp'
  exits 1 cudacheck ./app
  says "größe.cpp is newer than the program"
  holds 'any(.check == "leak")' run.jsonl
  rm -r 'übung 1'
  exits 1 cudacheck ./app
  says "größe.cpp:3 in main"
  exits 1 cudacheck report run.jsonl
  says "cudaMalloc(&p, 8);"
}

test_colour_on_a_terminal() {
  needs script
  scenarios
  TERM=xterm NO_COLOR="" exits 1 script -qec 'cudacheck ./app leak' /dev/null
  says $'\e[1;31merror:'
}

test_unwritable_outputs_are_not_clean() {
  scenarios
  exits 125 cudacheck --json /dev/full ./app
  says "No space left" "verdict: incomplete"
  exits 125 cudacheck --log-path /proc/none/log ./app
  says "cannot write" "verdict: incomplete"
  exits 0 cudacheck --json new/run.jsonl --log-path logs/log ./app
  holds 'any(.type == "summary")' new/run.jsonl
}
