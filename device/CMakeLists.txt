add_subdirectory(watch)
add_library(cudacheck_device INTERFACE)
target_link_libraries(cudacheck_device INTERFACE cudacheck_analyzer cudacheck_engine cudacheck_options cudacheck_watch
                      absl::status absl::statusor)
add_subdirectory(cpu)
add_subdirectory(gpu)
