cudacheck_unit_test(elf SOURCES elf_test.cpp USES cudacheck_elf)
