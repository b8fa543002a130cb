# Makes ASC a language, for sources that end in .asc.
include("${CMAKE_CURRENT_LIST_DIR}/settings.cmake")
list(APPEND CMAKE_MODULE_PATH "${UNCANN_ROOT}/cmake")
