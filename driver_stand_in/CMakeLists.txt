# The stand-in exports every function of cuda.h, in each of its spellings, so that any program loads.
file(READ ${CUDACHECK_CUDA_INCLUDE}/cuda.h header)
string(REGEX MATCHALL "(CUDAAPI|#define +cu[A-Za-z0-9_]+) +cu[A-Z][A-Za-z0-9_]+" calls "${header}")
string(REGEX MATCHALL "_PT(SZ|DS)\\(cu[A-Za-z0-9_]+" per_thread_calls "${header}")
list(TRANSFORM calls REPLACE ".* " "")
list(TRANSFORM per_thread_calls REPLACE "_PTSZ\\((.*)" "\\1;\\1_ptsz")
list(TRANSFORM per_thread_calls REPLACE "_PTDS\\((.*)" "\\1;\\1_ptds")
list(APPEND calls ${per_thread_calls})
list(REMOVE_DUPLICATES calls)
list(REMOVE_ITEM calls cuGetProcAddress_v2) # other_calls.cpp defines it
list(JOIN calls ")\nDRIVER_CALL(" calls)
file(CONFIGURE OUTPUT driver_calls.inc CONTENT "DRIVER_CALL(@calls@)\n" @ONLY)

add_library(cudacheck_stand_in MODULE other_calls.cpp queries.cpp)
target_include_directories(cudacheck_stand_in PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(cudacheck_stand_in PRIVATE cudacheck_report cudacheck_cpu cudacheck_cuda_headers)
target_link_options(cudacheck_stand_in PRIVATE LINKER:-soname,libcuda.so.1
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(cudacheck_stand_in PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1 UNITY_BUILD OFF
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cudacheck/driver)
