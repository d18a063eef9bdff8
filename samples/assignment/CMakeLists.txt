cmake_minimum_required(VERSION 3.22)
# Without a suffix, CMake embeds PTX too, which cudacheck needs.
set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "GPU architectures")
project(scan LANGUAGES CXX CUDA)

find_package(cudacheck REQUIRED)
enable_testing()

set(SCAN_SOURCE scan.cu CACHE STRING "The implementation to build")
add_executable(scan main.cpp ${SCAN_SOURCE})
target_include_directories(scan PRIVATE .)
target_compile_options(scan PRIVATE -g $<$<COMPILE_LANGUAGE:CUDA>:-lineinfo>)

# The grader's sizes. One element needs no kernel, so it shares a test with sizes that do.
cudacheck_add_test(NAME scan_small COMMAND scan 1 2 1000)
cudacheck_add_test(NAME scan_large COMMAND scan 65536)
