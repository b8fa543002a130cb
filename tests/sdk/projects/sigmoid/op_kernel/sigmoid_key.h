#include "ascendc/host_api/tiling/template_argument.h"

ASCENDC_TPL_ARGS_DECL(Sigmoid, ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT, C_DT_FLOAT16),
                      ASCENDC_TPL_UINT_DECL(COUNT, ASCENDC_TPL_4_BW, ASCENDC_TPL_UI_MIX, 1, 1, 4, 12), );
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT, C_DT_FLOAT16),
                                     ASCENDC_TPL_UINT_SEL(COUNT, ASCENDC_TPL_UI_LIST, 3, 12)));

struct SigmoidTiling {
    int32_t factor;
};
