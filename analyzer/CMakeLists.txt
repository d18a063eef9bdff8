cudacheck_component(analyzer_types SOURCES finding.cpp stack_depot.cpp
  USES absl::flat_hash_map absl::hash absl::strings)
add_library(cudacheck_analyzer ALIAS cudacheck_analyzer_types)
