cudacheck_component(ptx
  SOURCES fatbinary.cpp module.cpp operand_parser.cpp parser.cpp printer.cpp scanner.cpp
          source_map.cpp
  USES absl::status absl::statusor absl::strings absl::str_format absl::flat_hash_map
       PkgConfig::CUDACHECK_ZSTD PkgConfig::CUDACHECK_LZ4)
