# Instrumented PTX, tested without a GPU.
add_executable(instrument_ptx instrument_ptx.cpp)
target_link_libraries(instrument_ptx PRIVATE cudacheck_gpu_instrument)
set_target_properties(instrument_ptx PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB groups LIST_DIRECTORIES true ${PROJECT_SOURCE_DIR}/tests/e2e/cases/[a-z]*)
list(FILTER groups EXCLUDE REGEX "/libraries$")  # these cases have no kernels
foreach(folder IN LISTS groups ITEMS ${PROJECT_SOURCE_DIR}/samples ${PROJECT_SOURCE_DIR}/bench/workloads)
  get_filename_component(group ${folder} NAME)
  add_test(NAME instrumentation.assembles.${group}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/assemble $<TARGET_FILE:instrument_ptx>
                   $<TARGET_FILE:judge> ${CUDACHECK_NVCC} ${CUDACHECK_E2E_CACHE} ${folder})
  set_tests_properties(instrumentation.assembles.${group} PROPERTIES LABELS "instrumentation;thorough")
endforeach()

foreach(build lineinfo G)
  add_custom_command(OUTPUT kernels_${build}.ptx DEPENDS kernels.cu
    COMMAND ${CUDACHECK_NVCC} -ptx -${build} -arch=sm_75 ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu
            -o kernels_${build}.ptx)
endforeach()
add_executable(instrumentation_test checks_test.cpp machine.cpp kernels_lineinfo.ptx kernels_G.ptx)
target_link_libraries(instrumentation_test PRIVATE cudacheck_gpu cudacheck_engine GTest::gtest_main)
target_compile_definitions(instrumentation_test PRIVATE PTX_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
set_target_properties(instrumentation_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
gtest_discover_tests(instrumentation_test TEST_PREFIX "instrumentation." DISCOVERY_MODE PRE_TEST
                     PROPERTIES LABELS instrumentation)
