# End-to-end cases against a libcudacheck.so with ASan and UBSan, for scripts/test-sanitized.
if(NOT CUDACHECK_SANITIZE MATCHES address OR NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  return()
endif()

# UBSan's check of function types cannot work here: the checker passes some calls on as machine
# words, and cannot patch an entry point that starts with the check's data. The flag comes from a
# library so that it follows the -fsanitize of the other libraries.
add_library(untyped_calls INTERFACE)
target_compile_options(untyped_calls INTERFACE -fno-sanitize=function)
set(libraries cudacheck_core cudacheck_numerics fake_driver fake_runtime)
foreach(library IN LISTS libraries)
  target_link_libraries(${library} PRIVATE untyped_calls)
  target_link_options(${library} PRIVATE -shared-libsan)
endforeach()

add_library(early_start MODULE early_start.c)
target_link_options(early_start PRIVATE -nostartfiles LINKER:-z,initfirst)
add_custom_target(sanitized_cases DEPENDS judge early_start cudacheck_preload ${libraries})

# The cases are the plain build's programs, so ASan's runtime is preloaded too. It comes first,
# because it allocates before instrumented code can run. The checker then sees no malloc or free,
# which several cases of host/ need, and those that overrun a heap block elsewhere.
execute_process(
  COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
  OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
# Signals are the checker's to handle, and it keeps its session until the process ends.
set(options handle_segv=0 handle_sigbus=0 handle_sigfpe=0 use_sigaltstack=0 detect_leaks=0
            protect_shadow_gap=0)
list(JOIN options : options)
set(arguments --nvcc ${CUDACHECK_NVCC} --env ASAN_OPTIONS=${options}
              --lib ${runtime}:$<TARGET_FILE:cudacheck_preload>:$<TARGET_FILE:early_start>)

set(folders clean driver fake_gpu gpu libraries operations process runtime)
list(TRANSFORM folders REPLACE ".+" "${PROJECT_SOURCE_DIR}/tests/e2e/cases/\\0/*.cu")
file(GLOB cases CONFIGURE_DEPENDS ${folders} ${PROJECT_SOURCE_DIR}/samples/*.cu)
list(FILTER cases EXCLUDE REGEX "_overruns_host_block.cu$")
# These cases bring a sanitizer of g++, and a process can have only one.
list(FILTER cases EXCLUDE REGEX "/(address|thread)_sanitizer.cu$")
# This case's report would lead with ASan's own wrapper of fwrite.
list(FILTER cases EXCLUDE REGEX /download_saved_too_early.cu$)
foreach(source IN LISTS cases)
  add_case(sanitized_cpu sanitized ${source} ${arguments} --device cpu)
  add_case(sanitized_fake_gpu sanitized ${source} ${arguments} --device fake-gpu)
endforeach()

# A hook that passes any call on reads some words of its caller's frame, whatever they hold. The GPU
# device calls the driver through such hooks, so its frames can have no red zones.
target_compile_options(cudacheck_gpu PRIVATE "SHELL:-mllvm -asan-stack=0")
