include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

cudacheck_component(merge SOURCES merged_run.cpp USES cudacheck_report)
cudacheck_component(formats
  SOURCES access_picture.cpp check_guide.cpp class_list.cpp formats.cpp gradescope.cpp html.cpp
          html_overview.cpp html_timeline.cpp junit.cpp line_hash.cpp points.cpp roster.cpp
          sanitizer_log.cpp sarif.cpp svg.cpp text.cpp timeline_picture.cpp timeline_view.cpp
  USES cudacheck_merge)
cudacheck_embed(cudacheck_formats ${PROJECT_SOURCE_DIR}/docs/checks.md page.css)
# They run once, on little text. Optimising them would double the time to build them.
target_compile_options(cudacheck_formats PRIVATE -O0)
