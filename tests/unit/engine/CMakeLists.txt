cudacheck_unit_test(engine
  SOURCES async_copy_test.cpp block_order_test.cpp calls_test.cpp cluster_test.cpp engine_test.cpp
          fast_paths_test.cpp float_sum_test.cpp instructions_test.cpp matrix_test.cpp
          memory_test.cpp optimisation_test.cpp ownership_test.cpp race_reference_test.cpp
          race_shortcuts_test.cpp race_test.cpp tape_test.cpp unwritten_locals_test.cpp
          random_kernel.cpp random_kernel_races.cpp random_kernel_text.cpp
  USES cudacheck_engine)
if(NOT CUDACHECK_SANITIZE)
  target_compile_options(engine_test PRIVATE -O1)  # for the naive race detector
endif()
