# There is nothing to test: the compiler is the C++ one.
set(CMAKE_ASC_COMPILER_WORKS 1)
