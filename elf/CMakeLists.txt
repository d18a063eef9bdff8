cudacheck_component(elf SOURCES cuda_libraries.cpp elf_file.cpp loaded_modules.cpp
  USES cudacheck_base PkgConfig::CUDACHECK_DW)
