find_package(Python3 3.9 REQUIRED)
add_test(NAME architecture.includes
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/includes.py ${PROJECT_SOURCE_DIR})
add_test(NAME architecture.includes_test
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/includes_test.py)
set_tests_properties(architecture.includes architecture.includes_test PROPERTIES LABELS architecture)
