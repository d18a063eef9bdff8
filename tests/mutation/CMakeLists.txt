# Every mutant is compiled, so the suite takes three programs. The script takes any correct programs.
add_test(NAME mutation.samples
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run $<TARGET_FILE:cudacheck_preload> ${CUDACHECK_NVCC}
                 ${PROJECT_SOURCE_DIR}/samples/saxpy_no_upload.cu ${PROJECT_SOURCE_DIR}/samples/scan.cu
                 ${PROJECT_SOURCE_DIR}/tests/e2e/cases/order/double_buffer_reused_too_soon.cu)
set_tests_properties(mutation.samples PROPERTIES LABELS "e2e;thorough" TIMEOUT 600)
