# What can be tested without being preloaded.
cudacheck_component(preload_parts
  SOURCES front/own_heap.cpp front/plain_options.cpp heap_map.cpp x86_64/patcher.cpp
  USES cudacheck_base absl::statusor ${CUDACHECK_ZYDIS_LIBRARY})

# The checker itself, which front/ loads into a process that has CUDA.
add_library(cudacheck_core MODULE
  decoders/allocations.cpp
  decoders/compilers.cpp
  decoders/driver_memory.cpp
  decoders/graphs.cpp
  decoders/launches.cpp
  decoders/libraries.cpp
  decoders/module_loading.cpp
  decoders/queries.cpp
  decoders/registration.cpp
  decoders/streams.cpp
  decoders/textures.cpp
  decoders/transfers.cpp
  entry_points.cpp
  hooked_call.cpp
  host_faults.cpp
  host_heap.cpp
  host_variables.cpp
  image_origins.cpp
  life_cycle.cpp
  modules.cpp
  older_libstdcxx.cpp
  patched_library.cpp
  pool_marks.cpp
  preflight.cpp
  process_surroundings.cpp
  python/frames.cpp
  python/kernel_sources.cpp
  running_test.cpp
  session.cpp
  signal_masks.cpp
  signals.cpp
  stack_capture.cpp
  system_calls.cpp
  x86_64/call_sites.cpp
  x86_64/pass_through.cpp)
set_target_properties(cudacheck_core PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cudacheck
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# libunwind exports _Unwind_* too. Behind libgcc_s it cannot take over the program's exceptions.
target_link_libraries(cudacheck_core PRIVATE
  gcc_s cudacheck_preload_parts cudacheck_report cudacheck_options cudacheck_device cudacheck_cpu cudacheck_gpu
  cudacheck_libraries
  PkgConfig::CUDACHECK_UNWIND ${CMAKE_DL_LIBS})
target_link_options(cudacheck_core PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,defs LINKER:-z,nodelete)
add_dependencies(cudacheck_core cudacheck_numerics)

add_subdirectory(front)
