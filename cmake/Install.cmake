# What other projects get, by add_subdirectory or from an installation, and the packages.
include(${CMAKE_CURRENT_LIST_DIR}/CudacheckAddTest.cmake)

add_library(cudacheck_headers INTERFACE)
add_library(cudacheck::headers ALIAS cudacheck_headers)
target_include_directories(cudacheck_headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)

if(NOT PROJECT_IS_TOP_LEVEL)
  # The checker must be fast even where the project around it is built for debugging.
  target_compile_options(cudacheck_settings INTERFACE -O2)
  return()
endif()

# The layout is fixed, since the command finds its libraries in the lib/ beside its bin/.
set_target_properties(cudacheck_headers PROPERTIES EXPORT_NAME headers)
set_target_properties(cudacheck_cli PROPERTIES
  EXPORT_NAME cudacheck INSTALL_RPATH $ORIGIN/../lib/cudacheck)
set_target_properties(cudacheck_core PROPERTIES INSTALL_RPATH $ORIGIN)
# Unlike RUNPATH, RPATH also serves the private libraries' own needs.
foreach(target cudacheck_cli cudacheck_core)
  set_property(TARGET ${target} APPEND PROPERTY LINK_OPTIONS LINKER:--disable-new-dtags)
endforeach()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME product)
install(TARGETS cudacheck_cli cudacheck_headers EXPORT cudacheckTargets
        RUNTIME_DEPENDENCY_SET needed RUNTIME DESTINATION bin)
install(TARGETS cudacheck_preload DESTINATION lib)
install(TARGETS cudacheck_core RUNTIME_DEPENDENCY_SET needed DESTINATION lib/cudacheck)
install(TARGETS cudacheck_build_hook cudacheck_ctest_hook cudacheck_numerics DESTINATION lib/cudacheck)
install(TARGETS cudacheck_stand_in DESTINATION lib/cudacheck/driver)
install(FILES cli/python/sitecustomize.py cli/python/cudacheck_pytest.py
  DESTINATION lib/cudacheck/python)
install(DIRECTORY include/ DESTINATION include)
install(DIRECTORY docs samples DESTINATION share/doc/cudacheck USE_SOURCE_PERMISSIONS)
install(FILES README.md LICENSE DESTINATION share/doc/cudacheck)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(cudacheckConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT cudacheckTargets NAMESPACE cudacheck:: DESTINATION lib/cmake/cudacheck)
install(FILES cmake/cudacheckConfig.cmake cmake/CudacheckAddTest.cmake
              ${PROJECT_BINARY_DIR}/cudacheckConfigVersion.cmake DESTINATION lib/cmake/cudacheck)

# All but what every distribution has, and what the checked program may need in a newer version.
install(RUNTIME_DEPENDENCY_SET needed DESTINATION lib/cudacheck COMPONENT private_libraries
        PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc[+][+]|z|lzma|zstd)[.]so")
install(FILES cmake/private-libraries.txt DESTINATION lib/cudacheck RENAME README.txt
        COMPONENT private_libraries)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_FILE_NAME cudacheck-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The cudacheck authors")
set(CPACK_PACKAGE_DESCRIPTION "Finds CUDA memory misuse in unmodified programs, with a GPU or without.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/PackageOptions.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
