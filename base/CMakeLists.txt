cudacheck_component(base
  SOURCES assertion.cpp function_names.cpp range_set.cpp stack_depot.cpp text.cpp
  USES absl::flat_hash_map absl::hash absl::str_format absl::strings)
