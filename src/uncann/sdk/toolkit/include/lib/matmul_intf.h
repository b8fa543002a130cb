// Vector kernels often keep this include, and a `using namespace`, from the sample that they were copied from.
#ifndef UNCANN_LIB_MATMUL_INTF_H
#define UNCANN_LIB_MATMUL_INTF_H

#ifdef __cplusplus

#include "../kernel_operator.h"

namespace matmul {}

#endif
#endif
