# find_package(cudacheck) gives the targets cudacheck::cudacheck (the command) and
# cudacheck::headers, and the function cudacheck_add_test.
include("${CMAKE_CURRENT_LIST_DIR}/cudacheckTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/CudacheckAddTest.cmake")
