# What every package of the installation needs. settings.cmake is generated, and has the paths and the chips.
include("${CMAKE_CURRENT_LIST_DIR}/settings.cmake")

function(uncann_interface name)
    if(NOT TARGET ${name})
        add_library(${name} INTERFACE IMPORTED GLOBAL)
        set_target_properties(${name} PROPERTIES
            INTERFACE_INCLUDE_DIRECTORIES "${UNCANN_ROOT}/include"
            INTERFACE_LINK_DIRECTORIES "${UNCANN_ROOT}/lib64"
            INTERFACE_LINK_LIBRARIES "ascendcl;pthread;dl"
            INTERFACE_COMPILE_DEFINITIONS "${ARGN}")
    endif()
endfunction()
