"""Functions that the library has only so that torch_npu loads. Each fails, and names itself."""

from collections.abc import Callable

from uncann.acl.calls import Misuse, entry_point
from uncann.base.status import ACL_ERROR_API_NOT_SUPPORT
from uncann.diagnostics.findings import Rule

_BY_SUBJECT = {
    "the profiler": """MsprofGetHashId MsprofRegisterCallback MsprofReportAdditionalInfo MsprofReportApi
        MsprofReportCompactInfo MsprofSysCycleTime""",
    "a description's constant value or range of shapes": "aclSetTensorConst aclSetTensorShapeRange",
    "dumping": "aclmdlInitDump aclmdlSetDump aclmdlFinalizeDump",
    "sharing device memory between processes": """aclrtMemExportToShareableHandle aclrtMemImportFromShareableHandle
        aclrtMemSetPidToShareableHandle""",
    "a card's binary": """aclrtBinaryLoadFromData aclrtGetFunctionAddr rtDevBinaryRegister rtFunctionRegister
        rtGetC2cCtrlAddr rtKernelLaunch""",
}
SUBJECTS = {name: subject for subject, names in _BY_SUBJECT.items() for name in names.split()}


def refusal(name: str) -> Callable[[], int]:
    def refuse() -> int:
        raise Misuse(Rule.UNSUPPORTED, f"{SUBJECTS[name]} is not modelled", ACL_ERROR_API_NOT_SUPPORT)

    refuse.__name__ = name
    return entry_point()(refuse)
