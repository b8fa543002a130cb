# An ordinary direct-launch project: nothing in it knows of uncann.
#   eval "$(uncann env)" && cmake -B build -DRUN_MODE=cpu && cmake --build build && build/softsign_demo
cmake_minimum_required(VERSION 3.16)
project(softsign LANGUAGES CXX)

set(RUN_MODE npu CACHE STRING "cpu or npu")
set(SOC_VERSION Ascend910B1 CACHE STRING "The chip")

if(RUN_MODE STREQUAL cpu)
    find_package(tikicpulib REQUIRED)
    add_library(kernels SHARED softsign.cpp)
    target_link_libraries(kernels PUBLIC tikicpulib::${SOC_VERSION})
else()
    include($ENV{ASCEND_HOME_PATH}/compiler/tikcpp/ascendc_kernel_cmake/ascendc.cmake)
    ascendc_library(kernels SHARED softsign.cpp)
endif()

add_executable(softsign_demo main.cpp)
target_compile_options(softsign_demo PRIVATE -Wall -Werror)
target_link_libraries(softsign_demo PRIVATE kernels)
