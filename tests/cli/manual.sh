# shellcheck shell=bash disable=SC2154,SC2016
# The manual's recipes, run as they stand, in folders whose names have spaces and apostrophes.

# follows STATUS PAGE START: runs the recipe, whose last command gives the status.
follows() { exits "$1" bash -c "$(recipe "$2" "$3")"; }

enter_awkward_folder() { mkdir "O'Neill's lab" && cd "O'Neill's lab" || exit; }

# These need the network, root, or a whole build.
readonly not_run=('sudo apt install' 'CONDA_OVERRIDE_CUDA=' 'scripts/check')

test_every_recipe_has_a_test() {
  local page start tested known
  for page in "$root"/README.md "$root"/docs/*.md; do
    page=${page#"$root/"}
    [[ $page != docs/tutorial.md ]] || continue
    mapfile -t tested < <(cat "$root"/tests/cli/*.sh | sed -n "s|.* $page '\([^']*\)'.*|\1|p")
    while read -r start; do
      for known in "${tested[@]}" "${not_run[@]}"; do [[ $start != "$known"* ]] || continue 2; done
      fail "no test runs this recipe of $page: $start"
    done < <(sed -n '/^```sh/{n;p}' "$root/$page")
  done
}

test_links_lead_somewhere() {
  local page link file
  while read -r page; do
    while read -r link; do
      file=$(dirname "$page")/${link%%#*}
      [[ $link != \#* ]] || file=$page
      [[ -e $file ]] || fail "$page links to $link"
      [[ $link != *\#* ]] || grep -qx -- "${link#*#}" < <(sed -n 's/^#\+ //p' "$file" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-') ||
        fail "$page links to $link, which is no heading"
    done < <(sed '/^```/,/^```/d; s/`[^`]*`//g' "$page" | grep -oP '\]\(\K(?!http)[^)]+')
  done < <(find "$root"/{README.md,docs,samples,tests} -name '*.md')
}

# Its cuda block is saved, each diff is applied, each sh block is run, and each text block must be in
# what that printed.
test_tutorial() {
  enter_awkward_folder
  local line kind="" block="" runs=0
  while IFS= read -r line; do
    if [[ $line != '```'* ]]; then
      block+=$line$'\n'
      continue
    fi
    case $kind in
      cuda) printf %s "$block" >squares.cu ;;
      diff)
        local text old new
        text=$(<squares.cu) old=$(sed -n 's/^[- ]//p' <<<"$block") new=$(sed -n 's/^[+ ]//p' <<<"$block")
        [[ $text == *"$old"* ]] || fail "the program lacks: $old"
        printf '%s\n' "${text/"$old"/"$new"}" >squares.cu
        ;;
      sh) bash -c "$block true" >"$folder/output" 2>&1 && runs=$((runs + 1)) ;;
      text) while IFS= read -r text; do says "$text"; done <<<"$block" ;;
    esac
    kind=${line#'```'} block=""
  done <"$root/docs/tutorial.md"
  ((runs >= 4)) || fail "only $runs steps were found"
  says "verdict: clean"
}

write_makefile() {
  write_overrun "$1"
  printf 'app: app.cu\n\tnvcc -O2 app.cu -o app\n' >Makefile
}

test_readme() {
  enter_awkward_folder
  cp "$root/samples/scan.cu" .
  follows 1 README.md 'cudacheck scan.cu'
  local line
  while IFS= read -r line; do says "$line"; done < <(sed -n '/^cudacheck: error/,/fix:/p' "$root/README.md")
  write_makefile ''
  follows 1 README.md 'cudacheck build'
  says "app.cu:1 in fill"
}

test_makefile() {
  enter_awkward_folder
  write_makefile ''
  follows 1 docs/builds.md 'cudacheck build -- make'
  says "app.cu:1 in fill"
  write_makefile 'cudaThreadSynchronize();'
  follows 0 docs/builds.md 'NVCC_APPEND_FLAGS='
  echo 'not C++' >app.cu
  follows 2 docs/courses.md 'cudacheck build --save'
  exits 125 cudacheck report run.jsonl
  says "did not build"
}

test_cmake_with_the_native_architecture() {
  mkdir 'my lab' && cd 'my lab' || exit # CMake's own test of nvcc fails on an apostrophe
  write_makefile ''
  printf '%s\n' 'cmake_minimum_required(VERSION 3.24)' 'project(p LANGUAGES CUDA)' 'add_executable(app app.cu)' \
    'set_target_properties(app PROPERTIES CUDA_ARCHITECTURES native)' >CMakeLists.txt
  follows 1 docs/builds.md 'cudacheck build -- cmake'
  says "app is ready" "app.cu:1 in fill"
  lacks "lean first"
}

test_suites() {
  enter_awkward_folder
  mkdir build && (cd build && suite)
  exits 0 cmake --install "$build" --prefix "$folder/prefix"
  cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.22)
project(user NONE)
find_package(cudacheck REQUIRED)
enable_testing()
include(GoogleTest)
add_executable(unit_tests IMPORTED)
set_target_properties(unit_tests PROPERTIES IMPORTED_LOCATION ${PROJECT_BINARY_DIR}/unit_tests)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST)
cudacheck_add_test(NAME shares COMMAND unit_tests --gtest_filter=Share.* SKIP_UNSUPPORTED)
END
  exits 0 cmake -B build -DCMAKE_PREFIX_PATH="$folder/prefix"
  follows 8 docs/ctest-and-ci.md 'cudacheck --junit cudacheck.xml ctest'
  once "[out-of-bounds]" "in test      Keep.Forever"
  in_xml 'count(//testcase[@name="Fill.One_more"]/failure)' 1 cudacheck.xml
  follows 8 docs/ctest-and-ci.md 'cudacheck --skip-unsupported'
  says "Share.ByHandle (Skipped)" "shares (Skipped)" "2 tests were skipped"
  follows 1 docs/ctest-and-ci.md 'cudacheck --junit cudacheck.xml build/unit_tests'
  says "in test      Share.ByHandle"
  follows 0 docs/ctest-and-ci.md 'cudacheck report --sarif'
  holds '.[0].runs[0].invocations[0].toolExecutionNotifications | any(.message.text | contains("shares"))' cudacheck.sarif
}

test_baseline_and_merging() {
  enter_awkward_folder
  scenarios
  mv app program && printf '#!/bin/sh\nexec ./program launch staff-leak\n' >app && chmod +x app
  follows 1 docs/courses.md 'cudacheck --no-config'
  needs jq
  follows 0 docs/courses.md 'jq -c'
  ! grep -q cudaMalloc handout.jsonl || fail "the source is still there"
  exits 0 cudacheck --baseline handout.jsonl ./app
  follows 1 docs/reports.md 'cudacheck --save runs/'
  grep -q 'leak</a></td><td>2 of 2' report.html || fail "the page lacks the tally"
  follows 1 docs/cpu-device.md 'cudacheck --device cpu'
  follows 1 docs/long-runs.md 'cudacheck --quick'
  says "[leak]"
}

test_python() {
  enter_awkward_folder
  scenarios
  echo 'import subprocess; subprocess.run(["./app", "leak"], capture_output=True)' >lab.py
  follows 1 docs/python.md 'cudacheck lab.py'
  [[ $(grep -c '\[leak\]' "$folder/output") == 2 ]] || fail "each run must show the leak"
}

test_gradescope() {
  enter_awkward_folder
  cp "$root"/samples/assignment/{main.cpp,scan.h,solution/scan.cu} .
  follows 0 docs/courses.md 'cudacheck --gradescope'
  holds '.[0].score == 5' results/results.json
}

test_a_whole_class() {
  cp "$root"/samples/assignment/{main.cpp,scan.h} .
  hand_in() { mkdir -p "submissions/$1" && sed "$2" "$root/samples/assignment/solution/scan.cu" >"submissions/$1/scan.cu"; }
  hand_in "Ada O'Neill" '/cudaFree/d'
  hand_in 'Bo quits' 's/int padded = 1;/exit(255); &/; 1i #include <cstdlib>'
  hand_in 'Zoë de la Cruz' ''
  printf '\xef\xbb\xbfCUDA 101;;\r\nNo.;Student name;Group\r\n1;"ada o\xe2\x80\x99neill";A\r\n2;Cy D'\''Arcy;A\r\n3;Zoë de la Cruz;B\r\n;;\r\n' >students.csv
  follows 1 docs/courses.md 'find submissions'
  exits 0 cat roster.csv
  says "O'Neill.jsonl\",\"errors\",0,1" 'Cruz.jsonl","clean",5' "\"Cy D'Arcy\",\"absent\"" 'not on the class list'
  once absent
  exits 0 cat class.html
  says '<h1>cudacheck: 3 runs</h1><p>1 clean, 1 with errors, 1 incomplete, 1 absent' 'leak</a></td><td>1 of 3' 'Cy D&#39;Arcy'
}
