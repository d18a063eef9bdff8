cudacheck_component(report
  SOURCES baseline.cpp causes.cpp event_backlog.cpp excuses.cpp files.cpp json_lines.cpp
          output.cpp parameter_names.cpp process_report.cpp records.cpp reporter.cpp
          resolver.cpp symbolizer.cpp text_format.cpp user_frames.cpp
  USES cudacheck_analyzer cudacheck_elf cudacheck_options nlohmann_json::nlohmann_json)

add_subdirectory(formats)
