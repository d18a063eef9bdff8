cudacheck_component(device SOURCES call.cpp kernel_description.cpp
  USES cudacheck_analyzer cudacheck_ptx cudacheck_cuda_headers absl::status absl::statusor)
add_subdirectory(cpu)
add_subdirectory(gpu)
