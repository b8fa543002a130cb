"""The installation's files that are written from declarations, by their paths in it."""

import os
import re
import shlex
import sys
from pathlib import Path

from uncann.base import socs
from uncann.base.files import PACKAGE_FOLDER
from uncann.sdk.codegen import graph_operators, headers, interpreter, level_0, library, overloads, shadows
from uncann.sdk.kernels import platforms

# Headers that code includes for things which are declared elsewhere here.
_OTHER_NAMES = {
    "kernel_operator.h": """kernel_operator_list_tensor_intf.h kernel_operator_intf.h kernel_tensor.h kernel_tpipe.h
        kernel_operator_common_intf.h kernel_operator_data_copy_intf.h kernel_operator_dump_tensor_intf.h
        kernel_operator_sys_var_intf.h kernel_operator_vec_binary_intf.h kernel_operator_vec_binary_scalar_intf.h
        kernel_operator_vec_cmpsel_intf.h kernel_operator_vec_duplicate_intf.h kernel_operator_vec_reduce_intf.h
        kernel_operator_vec_unary_intf.h kernel_operator_vec_vconv_intf.h kernel_struct_binary.h kernel_struct_unary.h
        kernel_struct_data_copy.h
        kernel_type.h kernel_utils.h kernel_common.h kernel_log.h basic_api/kernel_basic_intf.h kernel_tpipe_impl.h
        kernel_macros.h kernel_event.h kernel_reg.h kernel_scalar_convert.h kernel_operator_scalar_intf.h""",
    "uncann/host_types.h": "graph/utils/type_utils.h graph/ge_error_codes.h graph/ascend_string.h",
    "acl/acl.h": """acl/acl_base_mdl.h acl/acl_base_rt.h acl/acl_dump.h acl/acl_platform.h acl/acl_rt_allocator.h
        acl/acl_rt_api.h acl/acl_rt_memory_soma.h acl/acl_tdt.h acl/acl_tdt_queue.h acl/error_codes/ge_error_codes.h
        acl/ops/acl_cblas.h acl/super_kernel.h""",
    "hccl/hccl_types.h": "hccl/hccl.h",
    "graph/types.h": "graph/c_types.h ge/ge_error_codes.h",
    "graph/graph.h": "graph/attr_value.h graph/gnode.h graph/inference_context.h graph/resource_context.h",
    "register/op_def_registry.h": "register/op_def.h register/op_config_registry.h",
    "lib/matmul_intf.h": """lib/matrix/matmul/matmul.h lib/matmul/matmul.h lib/matrix/matmul/tiling.h
        lib/matmul/tiling.h""",
    "lib/matmul/matmul_tiling.h": """lib/matmul/bmm_tiling.h lib/matmul/matmul_tiling_base.h
        lib/matmul/matmul_tilingdata.h tiling/matmul/matmul_tiling.h tiling/matmul/bmm_tiling.h
        tiling/matmul/matmul_tiling_base.h tiling/matmul/matmul_tilingdata.h""",
    "lib/matmul_host_tiling.h": "tiling/hccl/hccl_tiling.h",
    "toolchain/slog.h": "slog.h base/alog_pub.h base/dlog_pub.h toolchain/dlog_pub.h",
    "register/op_impl_registry.h": """register/device_op_impl_registry.h exe_graph/runtime/infer_shape_context.h
        exe_graph/runtime/infer_datatype_context.h exe_graph/runtime/shape.h exe_graph/runtime/storage_shape.h
        exe_graph/runtime/runtime_attrs.h exe_graph/runtime/tiling_parse_context.h exe_graph/runtime/tiling_data.h
        exe_graph/runtime/continuous_vector.h exe_graph/runtime/infer_shape_range_context.h
        exe_graph/runtime/kernel_context.h exe_graph/runtime/extended_kernel_context.h""",
    "tiling/platform/platform_ascendc.h": """platform/platform_ascendc.h platform/platform_info.h
        platform/platform_infos_def.h experiment/platform/platform/platform_infos_def.h""",
    "util/math_util.h": """util/platform_util.h util/shape_util.h tiling_base/tiling_util.h op_host/tiling_util.h
        infershape_broadcast_util.h infershape_elewise_util.h op_host/infershape_broadcast_util.h
        op_host/infershape_elewise_util.h op_common/op_host/infershape_broadcast_util.h op_host/util/math_util.h
        op_host/util/platform_util.h op_common/op_host/util/math_util.h op_common/op_host/util/platform_util.h""",
    "tiling_base/tiling_base.h": """op_host/tiling_base.h tiling/tiling_base.h tiling_base/tiling_templates_registry.h
        op_host/tiling_templates_registry.h tiling/tiling_templates_registry.h""",
    "atvoss/util/dag.h": "atvoss/util/vec.h atvoss/util/elems.h atvoss/util/bind.h",
    "atvoss/broadcast/broadcast_tiling.h": "atvoss/broadcast/broadcast_tiling_base.h",
    "atvoss/elewise/elewise_sch.h": "atvoss/elewise/elementwise_sch.h",
    "aclnn/opdev/make_op_executor.h": """aclnn/opdev/op_dfx.h aclnn/opdev/op_def.h aclnn/opdev/op_arg_def.h
        aclnn/opdev/framework_op.h aclnn/opdev/aicpu/aicpu_task.h aclnn/opdev/object.h aclnn/opdev/op_cache.h
        aclnn/opdev/op_config.h aclnn/opdev/pool_allocator.h""",
    "aclnn/opdev/shape_utils.h": "aclnn/opdev/tensor_view_utils.h",
    "aclnn/opdev/data_type_utils.h": "aclnn/op_common/data_type_utils.h",
    "aclnn/opdev/fp16_t.h": "aclnn/opdev/bfloat16.h",
    "aclnn/opdev/fast_vector.h": "aclnn/opdev/small_vector.h",
    "aclnn/opdev/platform.h": "platform/soc_spec.h",
    "graph/operator_reg.h": "graph/operator_factory.h",
    "ge/ge_api.h": "ge/ge_api_types.h ge/ge_api_error_codes.h ge/ge_ir_build.h",
    graph_operators.HEADER: """op_proto/array_ops.h op_proto/elewise_calculation_ops.h op_proto/nonlinear_fuc_ops.h
        op_proto/math_ops.h op_proto/selection_ops.h op_proto/experiment_ops.h op_proto/nn_other.h
        op_proto/nn_activation.h op_proto/ops_proto_legacy.h""",
    "op_api_ut_common/op_api_ut.h": """op_api_ut_common/tensor_desc.h op_api_ut_common/scalar_desc.h
        op_api_ut_common/array_desc.h op_api_ut_common/inner/types.h""",
    "uncann/host_tests.h": """tiling_context_faker.h tiling_case_executor.h infershape_context_faker.h
        infershape_case_executor.h any_value.h""",
}


def _forwarding(name: str, target: str) -> str:
    return f'/* Generated by uncann. */\n#include "{"../" * name.count("/")}{target}"\n'


def _bare_types() -> str:
    declared = Path(PACKAGE_FOLDER, "sdk/toolkit/include/graph/types.h").read_text()
    names = dict.fromkeys(re.findall(r"\b((?:DT|FORMAT)_\w+) =", declared))
    lines = "".join(f"using ge::{name};\n" for name in names)
    return f"// Generated by uncann.\n#ifdef __cplusplus\n{lines}namespace op {{\n{lines}}}\n#endif\n"


def _cmake_settings(root: Path) -> str:
    chips = {name: socs.find(name) for name in socs.names()}
    lines = [f"set(UNCANN_ROOT [==[{root}]==])", f"set(UNCANN_SOCS {' '.join(chips)})"]
    lines += [f"set(UNCANN_MACROS_{name} {' '.join(platforms.macros(soc))})" for name, soc in chips.items()]
    return "\n".join(lines) + "\n"


def _script(module: str, argument: str) -> str:
    importing = f"import os, sys; {interpreter.importing()}; from uncann.sdk.{module} import main"
    program = f"{importing}; sys.exit(main({argument}))"
    return f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -E -P -c {shlex.quote(program)} "$@"\n'


def files(base: Path, root: Path) -> dict[str, str]:
    included = headers.host_headers() | overloads.kernel_headers() | library.headers() | level_0.headers()
    included |= {graph_operators.HEADER: graph_operators.header(), "uncann/bare_types.h": _bare_types()}
    included |= {name: _forwarding(name, target) for target, names in _OTHER_NAMES.items() for name in names.split()}
    return {
        **{f"include/{name}": text for name, text in included.items()},
        **shadows.files(),
        "cmake/settings.cmake": _cmake_settings(root),
        "bin/bisheng": _script("driver", f"os.fsdecode({os.fsencode(base)!r})"),
        "bin/npu-smi": _script("npu_smi", "sys.argv[1:]"),
    }
