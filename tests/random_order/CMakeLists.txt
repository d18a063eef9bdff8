find_package(Python3 3.9 REQUIRED)

function(add_random_order_test name labels device last_seed)
  add_test(NAME ${name}.random_order COMMAND Python3::Interpreter -B
           ${CMAKE_CURRENT_SOURCE_DIR}/compare.py --device ${device} --seeds 0 ${last_seed}
           --library $<TARGET_FILE:cudacheck_preload> --nvcc ${CUDACHECK_NVCC}
           --program ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set_tests_properties(${name}.random_order PROPERTIES
    LABELS "${labels}" SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

add_random_order_test(cpu differential cpu 99)
add_random_order_test(fake_gpu "differential;fake" fake-gpu 29)
add_random_order_test(gpu "differential;gpu" gpu 9)
