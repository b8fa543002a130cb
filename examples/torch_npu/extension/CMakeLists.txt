# An ordinary torch_npu extension: nothing in it knows of uncann.
#   uncann install ../../cpp/operator_project
#   eval "$(uncann env)" && cmake -B build && cmake --build build && python -m pytest
cmake_minimum_required(VERSION 3.18)
project(extension LANGUAGES CXX)

set(SOC_VERSION Ascend910B3 CACHE STRING "The chip")
set(KERNELS "${CMAKE_CURRENT_SOURCE_DIR}/../../cpp/direct_launch" CACHE PATH "The folder of softsign.cpp")
find_program(Python3_EXECUTABLE python3)  # the one on the PATH, and not the newest
find_package(Python3 REQUIRED COMPONENTS Interpreter Development.Module)
foreach(package torch torch_npu)
    execute_process(COMMAND "${Python3_EXECUTABLE}" -c "import importlib.util as u; print(u.find_spec('${package}').origin)"
        OUTPUT_VARIABLE origin)
    get_filename_component(folder "${origin}" DIRECTORY)
    set(${package}_FOLDER "${folder}" CACHE PATH "Where ${package} is installed")
endforeach()

include($ENV{ASCEND_HOME_PATH}/compiler/tikcpp/ascendc_kernel_cmake/ascendc.cmake)
ascendc_library(kernels STATIC "${KERNELS}/softsign.cpp")

add_library(operators SHARED operators.cpp)
target_compile_features(operators PRIVATE cxx_std_20)
target_compile_definitions(operators PRIVATE CURRENT_VERSION=V2R13)  # op-plugin's name for PyTorch 2.13
target_include_directories(operators PRIVATE "${KERNELS}" ${Python3_INCLUDE_DIRS} "${torch_FOLDER}/include"
    "${torch_npu_FOLDER}/include" "${torch_npu_FOLDER}/include/third_party/op-plugin")
target_link_directories(operators PRIVATE "${torch_FOLDER}/lib" "${torch_npu_FOLDER}/lib")
target_link_libraries(operators PRIVATE kernels c10 torch_cpu torch_npu)
