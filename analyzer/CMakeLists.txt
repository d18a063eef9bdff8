cudacheck_component(analyzer
  SOURCES
    advisor.cpp
    analyzer.cpp
    checks/bounds_checks.cpp
    checks/direction_checks.cpp
    checks/free_checks.cpp
    checks/host_access_checks.cpp
    checks/kernel_access_checks.cpp
    checks/kernel_flow_checks.cpp
    checks/launch_checks.cpp
    checks/leak_checks.cpp
    checks/pointer_checks.cpp
    checks/status_checks.cpp
    checks/unwritten_checks.cpp
    consequences.cpp
    failures.cpp
    finding.cpp
    graphs.cpp
    kernels.cpp
    lifetimes.cpp
    place.cpp
    shadow_map.cpp
    transfers.cpp
    wording.cpp
  USES cudacheck_operations absl::btree absl::flat_hash_map absl::flat_hash_set absl::hash absl::inlined_vector
       absl::node_hash_set absl::str_format absl::strings)
