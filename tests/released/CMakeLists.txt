# Each function test_NAME of release.sh is run on each release's folder, as released.FOLDER.NAME.
set(script ${CMAKE_CURRENT_SOURCE_DIR}/release.sh)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
file(STRINGS ${script} names REGEX "^test_[a-z_]+\\(\\)")
list(TRANSFORM names REPLACE "^test_([a-z_]+).*" "\\1")
file(GLOB flag_lists CONFIGURE_DEPENDS */flags.txt)
foreach(flag_list IN LISTS flag_lists)
  get_filename_component(folder ${flag_list} DIRECTORY)
  get_filename_component(release ${folder} NAME)
  foreach(name IN LISTS names)
    add_test(NAME released.${release}.${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/cli/harness
             ${PROJECT_BINARY_DIR} ${CUDACHECK_NVCC} ${script} ${name})
    set_tests_properties(released.${release}.${name} PROPERTIES
      LABELS released ENVIRONMENT RELEASE=${folder} SKIP_RETURN_CODE 77 TIMEOUT 600)
  endforeach()
endforeach()
