cudacheck_component(options SOURCES options.cpp path_template.cpp text.cpp
  USES absl::status absl::statusor absl::str_format absl::strings)
