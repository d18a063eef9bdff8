include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

cudacheck_component(processes SOURCES compiler_flags.cpp installation.cpp process_tree.cpp
  USES cudacheck_report ${CMAKE_DL_LIBS})
cudacheck_component(command
  SOURCES arguments.cpp binary_facts.cpp build.cpp closing_report.cpp compile.cpp configuration.cpp
          doctor.cpp explain.cpp outputs.cpp python.cpp refused_uses.cpp report.cpp run.cpp
          sanitizer_flags.cpp test_suites.cpp wrapped_build.cpp
  USES cudacheck_processes cudacheck_formats cudacheck_ptx CLI11::CLI11)
cudacheck_embed(cudacheck_command stop_at_errors.gdb)
# The command spends its time waiting. Optimising it would double the time to build it.
foreach(target cudacheck_processes cudacheck_command)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

add_executable(cudacheck_cli main.cpp)
target_link_libraries(cudacheck_cli PRIVATE cudacheck_command)
set_target_properties(cudacheck_cli PROPERTIES OUTPUT_NAME cudacheck)
add_executable(cudacheck::cudacheck ALIAS cudacheck_cli)

foreach(hook build_hook ctest_hook)
  add_library(cudacheck_${hook} MODULE ${hook}.cpp)
  target_link_libraries(cudacheck_${hook} PRIVATE cudacheck_settings)
  set_target_properties(cudacheck_${hook} PROPERTIES PREFIX "" OUTPUT_NAME ${hook}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cudacheck)
endforeach()

add_dependencies(cudacheck_cli cudacheck_preload cudacheck_build_hook cudacheck_ctest_hook cudacheck_stand_in)
foreach(file python/sitecustomize.py python/cudacheck_pytest.py)
  configure_file(${file} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cudacheck/${file} COPYONLY)
endforeach()
