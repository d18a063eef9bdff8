# CPack reads this for each generator. The .deb depends on the distribution's libraries instead of
# carrying its own.
if(CPACK_GENERATOR STREQUAL "DEB")
  list(TRANSFORM CPACK_INSTALL_CMAKE_PROJECTS REPLACE "^ALL$" product)
endif()
