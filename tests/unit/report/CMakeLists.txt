add_library(report_test_plugin MODULE plugin.cpp)
target_compile_options(report_test_plugin PRIVATE -g -O0)
set_target_properties(report_test_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

cudacheck_unit_test(report
  SOURCES baseline_test.cpp class_list_test.cpp parameter_names_test.cpp reading_test.cpp
          reporter_test.cpp timeline_test.cpp
  USES cudacheck_formats ${CMAKE_DL_LIBS})
target_compile_definitions(report_test PRIVATE PLUGIN="$<TARGET_FILE:report_test_plugin>")
add_dependencies(report_test report_test_plugin)
