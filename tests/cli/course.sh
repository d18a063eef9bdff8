# shellcheck shell=bash disable=SC2154,SC2016
# Installing, the CMake package, and the sample assignment with its autograder.

test_tarball_works_wherever_it_is_unpacked() {
  exits 0 cpack --config "$build/CPackConfig.cmake" -G TGZ -B packages
  (cd packages && HOME="$folder/O'Neill" exits 0 bash -c "$(recipe docs/install.md 'mkdir -p')")
  says "in $folder/O'Neill/cudacheck"
  mv "O'Neill/cudacheck" 'my tools'
  scenarios
  exits 1 'my tools/bin/cudacheck' ./app deref
  says "[host-deref]"
  exits 0 ldd 'my tools/lib/cudacheck/libcudacheck_core.so' 'my tools/bin/cudacheck' 'my tools/lib/cudacheck/driver/libcuda.so.1'
  ! grep -E 'libabsl|libdw|libelf|libunwind|libZy' output | grep -v 'my tools' || fail "a private library is missing"
}

test_deb_depends_on_the_distribution() {
  needs dpkg-shlibdeps
  needs file
  exits 0 cpack --config "$build/CPackConfig.cmake" -G DEB -B packages
  exits 0 dpkg-deb --contents packages/*.deb
  says usr/bin/cudacheck usr/lib/libcudacheck.so
  lacks libdw
  exits 0 dpkg-deb --field packages/*.deb Depends
  says libdw1
}

install_here() {
  exits 0 cmake --install "$build" --prefix "$PWD/prefix"
}

test_cmake_package_and_memcheck() {
  install_here
  scenarios
  cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.22)
project(user NONE)
find_package(cudacheck 0.1 REQUIRED)
get_target_property(MEMORYCHECK_COMMAND cudacheck::cudacheck LOCATION)
set(MEMORYCHECK_TYPE CudaSanitizer)
include(CTest)
set(app ${PROJECT_SOURCE_DIR}/app)
cudacheck_add_test(NAME good COMMAND ${app} copy)
cudacheck_add_test(NAME expected COMMAND ${app} deref EXPECT host-deref)
cudacheck_add_test(NAME bad COMMAND ${app} set-overrun)
add_test(NAME plain COMMAND ${app} set-overrun set-overrun leak)
END
  exits 0 cmake -S . -B out -DCMAKE_PREFIX_PATH="$PWD/prefix"
  cd out || exit
  exits 8 ctest -j 3 -L cudacheck
  says "1 tests failed out of 3" "bad (Failed)"
  exits 1 cudacheck report cudacheck
  says "[out-of-bounds]"
  lacks "[host-deref]"
  exits 1 sh -c 'ctest -j 3 -T memcheck || exit 1'
  says "2 tests failed out of 4" "Out-of-bounds - 2" "Memory leak - 1"
  lacks "Incomplete run" "Host-deref"
}

test_assignment_with_ctest() {
  install_here
  exits 0 cmake -S "$root/samples/assignment" -B out -DCMAKE_PREFIX_PATH="$PWD/prefix" -DSCAN_SOURCE=solution/scan.cu
  exits 0 cmake --build out
  exits 0 ctest --test-dir out -j 3
  says "0 tests failed out of 2"
}

# submit SED_SCRIPT: submits the solution, edited by the script.
submit() {
  needs jq
  mkdir -p source submission
  cp "$root"/samples/assignment/{main.cpp,scan.h,cudacheck.conf} source
  sed "$1" "$root/samples/assignment/solution/scan.cu" >submission/scan.cu
}

grade() { AUTOGRADER=$PWD exits 0 "$root/samples/assignment/autograder/run_autograder"; }

test_autograder_right_submission() {
  submit ''
  grade
  holds '.[0] | .score == 10 and all(.tests[]; .status == "passed")' results/results.json
}

test_autograder_faulty_submission() {
  submit '/cudaFree/d'
  grade
  holds '.[0] | .score == 9 and (.tests[] | select(.name == "No leak")
         | .score == 0 and (.output | contains("cudaMalloc(&sums")))' results/results.json
}

test_autograder_submission_that_does_not_compile() {
  submit 's/int padded = 1;//'
  grade
  holds '.[0] | .score == 0 and (.output | contains("\"padded\" is undefined"))' results/results.json
}

test_autograder_submission_without_a_kernel() {
  submit 's/int padded = 1;/for (int i = 0, sum = 0; i < n; sum += input[i++]) output[i] = sum; return; &/'
  grade
  grep -qx 'All results are right.' work/output.txt || fail "the loop is meant to be right"
  holds '.[0] | .score == 0 and all(.tests[]; .status == "failed")' results/results.json
}

test_autograder_endless_submission() {
  submit 's/sums\[right\] += left_sum;/while (stride) atomicAdd(sums, left_sum);/'
  # Compiled ahead, since the short timeout holds for the compiler too.
  nvcc -Isource source/main.cpp submission/scan.cu -o endless
  printf '#!/bin/sh\nwhile [ "$1" != -o ]; do shift; done\ncp ../endless "$2"\n' >compiler
  chmod +x compiler
  NVCC=$PWD/compiler CUDACHECK_OPTIONS=timeout=2 grade
  holds '.[0] | .score > 0 and .extra_data.needs_review and (.output | contains("the run was ended after"))' results/results.json
}
