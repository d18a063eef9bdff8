# Python programs. The tests of frameworks take the Python in $CUDACHECK_TEST_PYTHON, or else
# python3, and those of stacks also each one in $CUDACHECK_TEST_OTHER_PYTHONS.
# shellcheck shell=bash disable=SC2154  # harness sets the variables

scripts=$root/tests/cli/python
python=$(command -v "${CUDACHECK_TEST_PYTHON:-python3}")
export XDG_CACHE_HOME=$build/tests/cli/cache
# Frameworks from conda find their parts of the toolkit through this.
[[ ! -d ${python%/bin/*}/conda-meta ]] || export CONDA_PREFIX=${python%/bin/*}

needs_package() {
  "$python" -c "import importlib.util as u; assert u.find_spec('$1')" 2>/dev/null ||
    { echo "skipped: $python has no $1" && exit 77; }
}

on_gpu() {
  [[ -e /dev/nvidiactl || -e /dev/dxg ]] || { echo "skipped: there is no GPU" && exit 77; }
  export CUDACHECK_OPTIONS=device=gpu
}

# marked SCRIPT WORD: the lines that end in a comment with the word, as a JSON array.
marked() { grep -nE "(#|//) $2\$" "$1" | cut -d: -f1 | jq -cs .; }

# finds SCRIPT MISTAKE CHECK: a finding has the kernel's marked line, and then the launch's.
finds() {
  rm -f findings.jsonl
  exits 1 cudacheck --no-pools --json findings.jsonl "$python" "$1" "$2"
  holds "any(.[]; .check == \"$3\" and
    ([.stacks[].frames[] | select(.file == \"$1\").line] | contains($(marked "$1" "$2"))))" findings.jsonl
}

is_clean() {
  exits 0 cudacheck "${@:2}" "$python" "$1" none
  says "results agree" "verdict: clean"
  lacks "warning:"
}

check_framework() {
  local script=$scripts/$1_kernels.py
  needs jq
  needs_package "$1"
  is_clean "$script" --no-pools
  lacks "pool"
  finds "$script" overrun out-of-bounds
  finds "$script" barrier data-race
}

test_pycuda() { check_framework pycuda; }
test_numba() { check_framework numba; }
test_cupy() { check_framework cupy; }
test_pycuda_on_gpu() { on_gpu && check_framework pycuda; }
test_numba_on_gpu() { on_gpu && check_framework numba; }
test_cupy_on_gpu() { on_gpu && check_framework cupy; }

test_numba_grid_barrier() {
  needs jq
  needs_package numba
  is_clean "$scripts/numba_grid.py"
  exits 0 cudacheck "$python" "$scripts/numba_grid.py" barrier
  says "[data-race]" "numba_grid.py:$(marked "$scripts/numba_grid.py" barrier | jq first) in" \
    make_kernel::mirror_rows
}

test_summary_names_the_pool() {
  needs_package cupy
  is_clean "$scripts/cupy_kernels.py"
  says "between the arrays in CuPy's pool" "--no-pools"
}

test_kernel_from_a_file() {
  needs_package pycuda
  mkdir lab
  cp "$scripts/pycuda_from_file.py" lab
  printf '\r\n__global__ void number(int* values) {\r\n  values[threadIdx.x] = 1;\r\n}\r\n' >lab/number.cu
  exits 1 cudacheck "$python" lab/pycuda_from_file.py
  says "sum: 100" "lab/number.cu:3 in number" "(1 error)"
  lacks data-race
}

test_under_pytest_through_pybind() {
  needs_package pytest && needs_package pybind11
  local includes
  read -ra includes < <("$python" -m pybind11 --includes)
  nvcc -g -lineinfo -shared -Xcompiler -fPIC "${includes[@]}" "$programs/fill_library.cu" \
    "$programs/fill_bindings.cu" -o filling.so
  printf 'import filling\n\ndef test_fill():\n    assert filling.fill(100, 128) == 0\n' >test_lab.py
  PATH=${python%/*}:$PATH exits 1 sh -c "$(recipe docs/ctest-and-ci.md 'cudacheck --junit cudacheck.xml python3')"
  once "fill_library.cu:2 in number" "in test      test_lab.py::test_fill"
  says "fill_library.cu:7" "test_lab.py:4" "1 passed"
  in_xml 'count(//testcase[@name="test_lab.py::test_fill"]/failure)' 1 cudacheck.xml
  lacks pybind11:: runner.py _callers.py
}

test_pytest_goes_on_without_tests_that_need_a_gpu() {
  needs_package pytest
  compiled "$programs/fill_library.cu" libfill.so -g -lineinfo -shared -Xcompiler -fPIC
  cp "$scripts/test_sharing.py" .
  local pytest=("$python" -m pytest -W error)
  exits 125 cudacheck "${pytest[@]}" -k 'not overrun'
  exits 0 cudacheck --skip-unsupported --no-line-info --junit out.xml "${pytest[@]}" -k 'not overrun'
  says "2 passed, 3 skipped" "verdict: clean, but 3 tests were skipped"
  once "skipped: test_sharing.py::test_share[O'Neill, a b], since"
  in_xml 'count(//testcase/skipped)' 3 out.xml
  in_xml 'count(//testcase[@name="test_sharing.py::test_child_is_not_needed"]/system-out)' 1 out.xml
  exits 1 cudacheck --skip-unsupported "${pytest[@]}" -k overrun
  once "[out-of-bounds]"
  lacks "needs a GPU, so"
  # -I keeps cudacheck's plug-in out.
  exits 125 cudacheck --skip-unsupported "$python" -I -m pytest -k 'not overrun'
  exits 125 cudacheck --skip-unsupported sh -c "'$python' -m pytest -k 'not overrun'; true"
}

test_cache_without_lines_is_not_used() {
  needs_package pycuda
  export PYCUDA_CACHE_DIR=$PWD
  exits 125 cudacheck --no-line-info "$python" "$scripts/pycuda_kernels.py" none
  says "holds no PTX"
  is_clean "$scripts/pycuda_kernels.py"
}

test_triton_on_gpu() {
  on_gpu && needs_package triton
  is_clean "$scripts/triton_kernels.py"
  says "between the tensors in PyTorch's pool"
  finds "$scripts/triton_kernels.py" overrun out-of-bounds
}

test_torch_extension_on_gpu() {
  on_gpu && needs_package torch
  is_clean "$scripts/torch_kernels.py" --no-pools
  exits 1 cudacheck --no-pools "$python" "$scripts/torch_kernels.py" overrun
  says "[out-of-bounds]" "sum[i] = a[i] + b[i]" \
    "torch_kernels.py:$(marked "$scripts/torch_kernels.py" overrun | jq last)"
}

test_torch_streams_on_gpu() {
  on_gpu && needs_package torch
  exits 0 cudacheck "$python" "$root/tests/order/pytorch_streams.py"
  lacks "warning:"
}

test_stack_through_ctypes() {
  needs jq
  nvcc -g -lineinfo -shared -Xcompiler -fPIC "$programs/fill_library.cu" -o libfill.so
  local script="$PWD/O'Neill's übung.py" each where
  cp "$scripts/through_ctypes.py" "$script"
  for each in "$python" ${CUDACHECK_TEST_OTHER_PYTHONS:-}; do
    for where in main thread; do
      rm -f findings.jsonl
      exits 1 cudacheck --json findings.jsonl "$each" "$script" ./libfill.so "$where"
      holds "any(.[].stacks[]?; .role == \"launched\" and
        [.frames[:3][] | .function, .line] ==
        [\"fill\", 7, \"größe\", $(marked "$script" inner)[0], \"work\", $(marked "$script" outer)[0]])" \
        findings.jsonl
      says "O'Neill's übung.py:"
      lacks ffi_call _PyEval threading.py
    done
  done
}

test_script_is_run_by_python() {
  nvcc -shared -Xcompiler -fPIC "$programs/fill_library.cu" -o libfill.so
  cp "$scripts/through_ctypes.py" lab.py
  exits 1 cudacheck lab.py ./libfill.so main
  says "[out-of-bounds]" "lab.py:"
}

test_own_sitecustomize_still_runs() {
  mkdir site
  echo 'print("site runs")' >site/sitecustomize.py
  echo 'import sys; print("path:", *sys.path)' >paths.py
  PYTHONPATH=$PWD/site exits 125 cudacheck paths.py
  says "site runs" "$PWD/site"
  lacks cudacheck/python Error
}
