file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
cudacheck_component(engine SOURCES ${sources}
  USES cudacheck_operations cudacheck_ptx absl::flat_hash_map absl::node_hash_map absl::function_ref
       absl::hash absl::str_format)
# The lane loops must become vector code, and a*b+c must never become one rounding by accident.
target_compile_options(cudacheck_engine PRIVATE
  -ftree-vectorize -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-strict-aliasing)
# GCC warns that ThreadSanitizer ignores fences, which order a kernel's own racy accesses.
if(CUDACHECK_SANITIZE MATCHES thread AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_compile_options(cudacheck_engine PRIVATE -Wno-tsan)
endif()
