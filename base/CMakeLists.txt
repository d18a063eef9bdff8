cudacheck_component(base
  SOURCES address_space.cpp assertion.cpp byte_runs.cpp exhaustion.cpp function_names.cpp give_up.cpp
          own_threads.cpp range_set.cpp stack_depot.cpp text.cpp usable_cores.cpp
  USES absl::flat_hash_map absl::hash absl::inlined_vector absl::str_format absl::strings)
