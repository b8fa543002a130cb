# An ordinary CANN project: nothing in it knows of uncann.
#   eval "$(uncann env)" && cmake -B build && cmake --build build && build/batches
cmake_minimum_required(VERSION 3.16)
project(batches LANGUAGES CXX)

set(CANN $ENV{ASCEND_HOME_PATH})
add_executable(batches main.cpp)
target_include_directories(batches PRIVATE ${CANN}/include ../aclnn)
target_link_directories(batches PRIVATE ${CANN}/lib64)
target_link_libraries(batches PRIVATE ascendcl nnopbase opapi)
target_compile_options(batches PRIVATE -g -Wall -Werror)
