# shellcheck shell=bash disable=SC2154,SC2016
# Compiling, wrapping builds, and looking at programs.

test_source_in_one_step() {
  exits 1 cudacheck "$programs/scenarios.cu" -O1 -- deref
  says "scenarios.cu:$(line_of 'data[7]')" "verdict: errors"
}

test_source_that_does_not_build() {
  echo '__device__ int f(); __global__ void k(int* p) { *p = f(); } int main() {}' >split.cu
  exits 125 cudacheck split.cu
  says "add -rdc=true"
  echo 'int main() { return missing; }' >bad.cu
  exits 125 cudacheck --save run.jsonl bad.cu
  says '"missing" is undefined' "verdict: did not build"
  exits 125 cudacheck report run.jsonl
  says '"missing" is undefined'
  exits 125 cudacheck bad.cu --device cpu
  says "put --device before the source"
  exits 125 cudacheck bad.cu --html page.html
  says "put --html before the source"
  exits 125 cudacheck bad.cu 1000
  says "put the program's arguments after --"
  lacks "did not build"
  exits 125 cudacheck --gradescope results.json missing.cu
  holds '.[0] | .score == 0 and (.output | contains("there is no file missing.cu"))' results.json
}

test_compiler_that_is_cut_short() {
  touch app.cu compiler && chmod +x compiler
  local script
  for script in 'kill -KILL $$' 'exec sleep 1000' 'exit 137' \
    'echo "g++: fatal error: Killed signal terminated program cc1plus"; exit 1'; do
    printf '#!/bin/sh\n%s\n' "$script" >compiler
    NVCC=./compiler exits 125 cudacheck --timeout 1 --points '*=5' --roster - app.cu
    says '"incomplete",,' "look at it" "the build"
  done
  exits 137 cudacheck build --save run.jsonl -- sh -c 'kill -KILL $$'
  exits 125 cudacheck report run.jsonl
  says "verdict: incomplete" "the build died of SIGKILL"
}

test_old_makefile() {
  cp "$programs/scenarios.cu" .
  echo 'void unused() {}' >host.cpp
  printf '%s\n' 'app: scenarios.o host.o' $'\t$(NVCC) -Xlinker -s $^ -o $@' \
    'scenarios.o: scenarios.cu' $'\t$(NVCC) -O2 -gencode arch=compute_30,code=sm_30 -c $<' >Makefile
  exits 0 cudacheck build -- make NVCC="$(command -v nvcc)"
  says "no longer has sm_30" "app is ready to be checked"
  exits 0 readelf -S host.o
  says .debug_line
  exits 1 cudacheck ./app overrun
  says "scenarios.cu:$(line_of atomicExch)"
}

test_stale_build() {
  scenarios -O2
  echo 'app:' >Makefile
  exits 0 cudacheck build -- make
  says "app lacks device line tables and host line tables" "make -B"
}

finds_the_overrun() {
  exits 1 cudacheck "$1"
  says "app.cu:1 in fill" "app.cu:2"
}

test_clean_first_is_said_only_where_it_helps() {
  write_overrun
  nvcc -c app.cu
  touch -d '1 minute ago' app.o
  exits 0 cudacheck build -- nvcc app.o -o app
  says "did not remake app.o. Clean first"
  exits 0 cudacheck build -- sh -c 'env -u LD_PRELOAD nvcc -c app.cu && nvcc app.o -o app'
  says "app lacks device line tables"
  lacks "lean first"
  rm app
  exits 0 cudacheck build -- gcc -c -x c /dev/null -o empty.o
  lacks "lean first"
}

test_nothing_strips() {
  write_overrun
  printf -- '-Wl,--gc-sections,-s\n' >link.rsp
  exits 0 cudacheck build -- sh -c '
    nvcc -c app.cu && nvcc app.o -Xcompiler -O2,-s -Xlinker --gc-sections,-s -Xcompiler @link.rsp -o app &&
    strip -x app && objcopy --strip-all app && install -s app installed'
  says "app is ready"
  finds_the_overrun ./installed
}

test_flags_outside_the_command_line() {
  write_overrun
  echo 'static_assert(sizeof WORDS == 4 && COUNT == 2);' >>app.cu
  printf -- '-gencode "arch=compute_35,code=sm_35"\r\n-DCOUNT="1 + 1"\r\n' >'my flags.rsp'
  NVCC_PREPEND_FLAGS='-G -DWORDS="a b"' NVCC_APPEND_FLAGS='-Werror all-warnings -Wno-deprecated-gpu-targets' \
    exits 0 cudacheck build -- nvcc --options-file 'my flags.rsp' app.cu -o app
  says "no longer has sm_35" "app is ready"
  finds_the_overrun ./app
}

test_clang_as_the_cuda_compiler() {
  needs clang++-14
  echo >empty.s
  exits 0 cudacheck build -- clang-14 -Werror -c empty.s
  echo '__attribute__((global)) void kernel() {}' >kernel.cu
  exits 0 cudacheck build -- clang++-14 -### -nocudainc -nocudalib --no-cuda-include-ptx=all --cuda-gpu-arch=sm_75 -c kernel.cu
  says "profile=compute_75"
}

test_hints_name_the_cause() {
  echo '__global__ void fill(int* v) { v[threadIdx.x] = 1; }' | tee kernels.cu APP.CU >plain.cpp
  exits 125 cudacheck kernels.cu
  says "there is no main function"
  exits 125 cudacheck APP.CU
  says "in lower case" "did not build"
  exits 125 cudacheck --gradescope results.json plain.cpp
  says "Rename it to .cu"
  holds '.[0].output | contains("Rename it to .cu")' results.json
}

test_doctor() {
  scenarios
  exits 0 cudacheck doctor ./app
  says "CPU device" "static" "compute_" "No obstacle"
  strip app
  exits 125 cudacheck doctor ./app
  says "stripped" "-cudart shared"
  scenarios -gencode arch=compute_80,code=sm_80
  exits 125 cudacheck doctor ./app
  says "no PTX" "-g -lineinfo"
  exits 125 cudacheck doctor "$programs/scenarios.cu"
  says "not a compiled program"
}

# Each kind of thing that the CPU device lacks is named, and nothing that it has.
test_refusals_are_named_before_the_run() {
  cat >app.cu <<'END'
__global__ void fence() { asm volatile("wgmma.fence.sync.aligned;"); }
int main(int count, char**) {
  cudaIpcMemHandle_t handle;
  cudaGraphicsResource_t resource = nullptr;
  cudaDeviceProp properties;
  cudaGetDeviceProperties(&properties, 0);
  if (count > 1) cudaIpcGetMemHandle(&handle, nullptr);
  if (count > 2) cudaGraphicsMapResources(1, &resource);
  if (count > 3) fence<<<1, 128>>>();
}
END
  for runtime in static shared; do
    exits 0 cudacheck build -- nvcc -gencode 'arch=compute_90a,code=[sm_90a,compute_90a]' -cudart "$runtime" app.cu -o app
    says "app needs a GPU if it reaches " "(wgmma.fence" "cudaGraphicsMapResources, cudaIpcGetMemHandle"
    exits 125 cudacheck doctor ./app
    says "- cudaGraphicsMapResources" "- cudaIpcGetMemHandle" "wgmma.fence"
    lacks cudaGetDeviceProperties cudaLaunchKernel cudaIpcOpenMemHandle
  done
}

test_refused_routines_are_named_before_the_run() {
  nvcc -g -lineinfo "$root/tests/e2e/cases/libraries/other_routine.cu" -lcublas -lcusparse -o app ||
    { echo "skipped: this toolkit lacks cuBLAS or cuSPARSE" && exit 77; }
  exits 125 cudacheck doctor ./app
  says "- cublasSrotg"
  lacks Create Destroy _v2
}

# A local's name and a line show that the debug information was read.
test_debug_information_in_other_forms() {
  printf '%s\n' '#include <cuda_runtime.h>' 'int main() {' '  int peaks[8], *d;' '  cudaMalloc(&d, 64);' \
    '  cudaMemcpy(d, peaks, 64, cudaMemcpyHostToDevice);' '  cudaFree(d);' '}' >main.cpp
  nvcc -g main.cpp -o plain
  objcopy --compress-debug-sections=zstd plain packed
  objcopy --only-keep-debug plain apart.debug
  objcopy --strip-debug --add-gnu-debuglink=apart.debug plain apart
  nvcc -g -Xcompiler -gsplit-dwarf -c main.cpp -o main.o
  nvcc main.o -o split
  local program
  for program in packed apart split; do
    exits 1 cudacheck "./$program"
    says "main.cpp:5" "peaks (8 ints)"
  done
}

test_library_without_lines() {
  echo 'int first_of(const int* values) { return *values; }' >library.cpp
  g++ -shared -fPIC library.cpp -o libfirst.so
  printf '%s\n' 'int first_of(const int*);' 'int main() {' '  int* d;' '  cudaMalloc(&d, 4);' \
    '  return first_of(d);' '}' >main.cu
  nvcc -g main.cu -L. -lfirst -Xlinker -rpath,"$PWD" -o app
  exits 1 cudacheck ./app
  says "--> main.cu:5" "inside libfirst.so" "device-buffer-in-library"
  echo 'host-deref:first_of' >suppressions
  exits 125 cudacheck --suppressions suppressions ./app
  lacks "error:"
}

test_explain() {
  exits 0 cudacheck explain '[host-deref]'
  says "Wrong:" "    d[n - 1] = 0;" "Right:"
  exits 125 cudacheck explain leek
  says "did you mean 'leak'?"
}

# All examples of docs/checks.md, as one program that runs the one named by its arguments.
examples_program() {
  awk '
    BEGIN {
      print "#include <cassert>\n#include <cstdio>\n#include <cstdlib>\n#include <cstring>\n#include <string>"
      print "#include <thrust/device_vector.h>\n#include <thrust/execution_policy.h>"
      print "enum { MPI_FLOAT, MPI_COMM_WORLD };"
      print "int MPI_Send(const void* buffer, int, int, int, int, int) { return *(const char*)buffer; }"
    }
    /^### / { check = $2 }
    /^(Wrong|Right):$/ { side = $1 }
    /^```cuda/ { inside = 1; head = body = ""; next }
    /^```$/ && inside {
      inside = 0; name = "example" ++count
      printf "namespace %s {\n%svoid run(float* h, float* d, int n, size_t bytes) {\n%s}\n}\n", name, head, body
      calls = calls sprintf("if (which == \"%s %s\") %s::run(h, d, n, bytes), found = true;\n", check, side, name)
    }
    inside { if ($0 == "") { head = body; body = "" } else body = body $0 "\n" }
    END {
      print "int main(int, char** argv) {\nstd::string which = argv[1];\nbool found = false;"
      print "const int n = 100;\nconst size_t bytes = n * sizeof(float);\nfloat *h = new float[n](), *d;"
      print "cudaMalloc(&d, bytes);\ncudaMemset(d, 0, bytes);\n" calls
      print "cudaDeviceSynchronize();\ncudaFree(d);\nreturn found ? 0 : 2;\n}"
    }' "$root/docs/checks.md"
}

test_every_check_has_true_examples() {
  examples_program >examples.cu
  nvcc -g -lineinfo --extended-lambda examples.cu -o examples
  local causes checks check
  causes=$(sed -n '/^## Causes/,$s/^### //p' "$root/docs/checks.md")
  checks=$(cudacheck explain | cut -d' ' -f1)
  [[ $checks == *leak* ]] || fail "no list of checks"
  for check in $checks; do
    if grep -qx -- "$check" <<<"$causes"; then
      exits 1 cudacheck ./examples "$check Wrong:"
      says "cudacheck explain $check"
    else
      exits 0 cudacheck --advice --pedantic --devices 2 --expect "$check" ./examples "$check Wrong:"
    fi
    exits 0 cudacheck --advice --pedantic --devices 2 ./examples "$check Right:"
    lacks "warning:"
    [[ $check == memory-traffic ]] || lacks "[$check]"
  done
}
