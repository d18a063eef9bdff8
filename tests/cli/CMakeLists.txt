# Each function test_NAME in a script here is the test cli.SCRIPT.NAME. See harness.
file(GLOB scripts CONFIGURE_DEPENDS *.sh)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})
foreach(script IN LISTS scripts)
  get_filename_component(group ${script} NAME_WE)
  file(STRINGS ${script} names REGEX "^test_[a-z_]+\\(\\)")
  list(TRANSFORM names REPLACE "^test_([a-z_]+).*" "\\1")
  foreach(name IN LISTS names)
    add_test(NAME cli.${group}.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/harness
             ${PROJECT_BINARY_DIR} ${CUDACHECK_NVCC} ${script} ${name})
    set_tests_properties(cli.${group}.${name} PROPERTIES LABELS cli SKIP_RETURN_CODE 77 TIMEOUT 600)
  endforeach()
endforeach()
