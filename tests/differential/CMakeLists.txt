function(add_differential_test name labels nvcc)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name})
  file(MAKE_DIRECTORY ${folder})
  add_test(NAME ${name}.differential COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compare
           ${nvcc} $<TARGET_FILE:cudacheck_preload> ${folder})
  set_tests_properties(${name}.differential PROPERTIES LABELS "${labels}" TIMEOUT 600)
endfunction()

add_differential_test(cpu differential ${CUDACHECK_NVCC})
if(CUDACHECK_SECOND_NVCC)
  add_differential_test(second_toolkit "differential;second_toolkit;thorough" ${CUDACHECK_SECOND_NVCC})
endif()
