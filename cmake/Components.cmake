# What every part of the project is compiled with.
add_library(cudacheck_settings INTERFACE)
target_include_directories(cudacheck_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(cudacheck_settings INTERFACE CUDACHECK_VERSION="${PROJECT_VERSION}")
target_compile_options(cudacheck_settings INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${CUDACHECK_WERROR}>:-Werror>
  $<$<CXX_COMPILER_ID:Clang>:-Wno-unknown-pragmas -Wthread-safety>)
target_link_options(cudacheck_settings INTERFACE LINKER:--as-needed)
target_link_libraries(cudacheck_settings INTERFACE Threads::Threads)
if(CUDACHECK_SANITIZE)
  target_compile_options(cudacheck_settings INTERFACE
    -fsanitize=${CUDACHECK_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # Programs pass values outside CUDA's enums, and the checker must read them to say so.
  target_compile_options(cudacheck_settings INTERFACE -fno-sanitize=enum)
  target_link_options(cudacheck_settings INTERFACE -fsanitize=${CUDACHECK_SANITIZE})
endif()

# cudacheck_component(NAME SOURCES ... USES ...) makes the static library cudacheck_NAME.
function(cudacheck_component name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(cudacheck_${name} STATIC ${arg_SOURCES})
  target_link_libraries(cudacheck_${name} PUBLIC cudacheck_settings ${arg_USES})
endfunction()

# cudacheck_unit_test(NAME SOURCES ... USES ...) makes a GoogleTest program, built by the target
# unit_tests, and registers its tests under the label "unit".
function(cudacheck_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE
    cudacheck_settings ${arg_USES} GTest::gmock GTest::gtest_main)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_options(${name}_test PRIVATE -O0)  # what they test is optimised
  if(CUDACHECK_SANITIZE)
    target_compile_definitions(${name}_test PRIVATE UNDER_SANITIZER)
  endif()
  if(CUDACHECK_SANITIZE MATCHES thread)
    target_compile_definitions(${name}_test PRIVATE UNDER_THREAD_SANITIZER)
  endif()
  add_dependencies(unit_tests ${name}_test)
  gtest_discover_tests(${name}_test TEST_PREFIX "unit.${name}." DISCOVERY_MODE PRE_TEST
                       PROPERTIES LABELS unit)
endfunction()
