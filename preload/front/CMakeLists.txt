# What every process gets. It is linked as C, so that a use of libstdc++ or Abseil does not link. It
# is never sanitized, since it runs before a sanitizer has started, and always optimised, since its
# functions must end in jumps.
add_library(cudacheck_preload SHARED
  core_loader.cpp cuda_probe.cpp driver_loading.cpp forwarding.cpp heap_routing.cpp own_files.cpp
  own_heap.cpp plain_options.cpp)
set_target_properties(cudacheck_preload PROPERTIES
  OUTPUT_NAME cudacheck LINKER_LANGUAGE C UNITY_BUILD OFF)
# As a library, the flag comes after the -fsanitize of the settings.
target_link_libraries(cudacheck_preload PRIVATE cudacheck_settings ${CMAKE_DL_LIBS} -fno-sanitize=all)
target_compile_options(cudacheck_preload PRIVATE -fno-exceptions -U_GLIBCXX_ASSERTIONS -fno-builtin)
get_target_property(sources cudacheck_preload SOURCES)
set_source_files_properties(${sources} PROPERTIES
  COMPILE_OPTIONS "-O2;-foptimize-sibling-calls;-fno-sanitize=all")
target_link_options(cudacheck_preload PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/../exports.map LINKER:-z,defs LINKER:-z,nodelete)
add_dependencies(cudacheck_preload cudacheck_core cudacheck_stand_in)
