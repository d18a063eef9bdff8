cudacheck_unit_test(ptx SOURCES analysis_test.cpp fatbinary_test.cpp linker_test.cpp parser_test.cpp
  images_test.cpp index_guards_test.cpp texture_use_test.cpp
  USES cudacheck_ptx)
