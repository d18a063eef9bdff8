# The judge spends its time waiting for other programs, so it is built for a short compile.
cudacheck_component(judge SOURCES case_file.cpp process.cpp program_cache.cpp verdict.cpp
  USES absl::str_format absl::strings nlohmann_json::nlohmann_json)
target_compile_options(cudacheck_judge PUBLIC -O0 -g0)
add_executable(judge judge.cpp)
target_link_libraries(judge PRIVATE cudacheck_judge CLI11::CLI11)
target_compile_definitions(judge PRIVATE CUDACHECK_INCLUDE_FOLDER="${PROJECT_SOURCE_DIR}/include")

cudacheck_unit_test(judge SOURCES judge_test.cpp USES cudacheck_judge)

set(CUDACHECK_SECOND_NVCC "" CACHE FILEPATH "The nvcc of another toolkit, to run the cases with too")
set(CUDACHECK_E2E_CACHE ${PROJECT_BINARY_DIR}/e2e-programs CACHE PATH "Where compiled cases are kept")

# Registers the case as PREFIX.GROUP.NAME. Further arguments go to the judge.
function(add_case prefix labels source)
  get_filename_component(name ${source} NAME_WE)
  get_filename_component(group ${source} DIRECTORY)
  get_filename_component(group ${group} NAME)
  add_test(NAME ${prefix}.${group}.${name} COMMAND judge --cache ${CUDACHECK_E2E_CACHE} ${ARGN} ${source})
  set_tests_properties(${prefix}.${group}.${name} PROPERTIES
    LABELS "${labels}" SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

file(GLOB cases CONFIGURE_DEPENDS cases/*/*.cu ${PROJECT_SOURCE_DIR}/samples/*.cu)
foreach(source IN LISTS cases)
  add_case(cpu e2e ${source} --nvcc ${CUDACHECK_NVCC} --device cpu)
  add_case(gpu "e2e;gpu" ${source} --nvcc ${CUDACHECK_NVCC} --device gpu)
endforeach()
# These come later, or each would wait for the compile of its namesake and leave a core idle.
foreach(source IN LISTS cases)
  set(labels e2e fake)
  if(NOT source MATCHES "/(samples|cases/(fake_)?gpu)/[^/]*$")
    list(APPEND labels thorough)
  endif()
  add_case(fake_gpu "${labels}" ${source} --nvcc ${CUDACHECK_NVCC} --device fake-gpu)
endforeach()

# Toolkits differ most in their calls, their structs and their ways of linking.
foreach(source IN LISTS cases)
  if(CUDACHECK_SECOND_NVCC AND source MATCHES "/(samples|cases/(clean|driver|operations|process|runtime))/[^/]*$")
    add_case(second_toolkit "e2e;second_toolkit;thorough" ${source} --nvcc ${CUDACHECK_SECOND_NVCC})
  endif()
endforeach()

# Debug code has other instructions, real calls, and its variables in local memory.
file(GLOB kernel_cases CONFIGURE_DEPENDS cases/kernel/*.cu)
foreach(source IN LISTS kernel_cases)
  set(arguments ${source} --nvcc ${CUDACHECK_NVCC} --flag=-G)
  add_case(debug_cpu "e2e;debug;thorough" ${arguments} --device cpu)
  add_case(debug_gpu "e2e;debug;gpu" ${arguments} --device gpu)
endforeach()
foreach(source IN LISTS kernel_cases)
  add_case(debug_fake_gpu "e2e;debug;fake;thorough" ${source} --nvcc ${CUDACHECK_NVCC} --flag=-G --device fake-gpu)
endforeach()

# A shared runtime is found in another way than a static one.
file(GLOB samples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/samples/*.cu)
foreach(source IN LISTS samples)
  add_case(shared_runtime e2e ${source} --nvcc ${CUDACHECK_NVCC} --shared-runtime)
endforeach()
