cudacheck_component(options SOURCES options.cpp
  USES cudacheck_base absl::status absl::statusor absl::str_format absl::strings)
