cudacheck_component(gpu_instrument
  SOURCES bounds_pass.cpp check_pass.cpp code.cpp counted_loop.cpp device_routines.cpp
          exact_check.cpp excerpt.cpp function_entry.cpp function_plan.cpp instrumenter.cpp
          segment.cpp short_branches.cpp
  USES cudacheck_ptx absl::btree)
