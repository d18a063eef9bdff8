cudacheck_component(device SOURCES call.cpp
  USES cudacheck_analyzer cudacheck_engine cudacheck_options cudacheck_cuda_headers absl::status
       absl::statusor)
add_subdirectory(cpu)
add_subdirectory(gpu)
