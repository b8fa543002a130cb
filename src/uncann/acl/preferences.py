"""What a framework sets and asks as it starts. A choice that would change a card's results is named."""

import os

from uncann.acl import devices, streams
from uncann.acl.calls import entry_point, member, null_and_status, report
from uncann.acl.constants import aclCompileOpt, aclDeviceInfo, aclrtFloatOverflowMode, aclSysParamOpt
from uncann.base.errors import UncannError
from uncann.base.socs import Family
from uncann.base.status import ACL_SUCCESS
from uncann.diagnostics import settings
from uncann.diagnostics.findings import Rule, Severity

_L2_BYTES = 192 << 20  # Atlas A2's on every chip, as in platform_ascendc.h
_parameters = dict.fromkeys(aclSysParamOpt, 0)


@entry_point()
def aclrtSetDeviceSatMode(mode: int) -> int:
    """Overflow gives infinity here."""
    if member("mode", mode, aclrtFloatOverflowMode) is not aclrtFloatOverflowMode.ACL_RT_OVERFLOW_MODE_INFNAN:
        message = "aclrtSetDeviceSatMode: saturation is not modelled, so overflow still gives infinity"
        report(Rule.UNSUPPORTED, Severity.WARNING, message)
    return ACL_SUCCESS


@entry_point()
def aclrtSetStreamOverflowSwitch(stream: int | None, flag: int) -> int:
    """It applies only to saturation."""
    streams.stream_of(stream)
    return ACL_SUCCESS


@entry_point()
def aclrtSetSysParamOpt(opt: int, value: int) -> int:
    """The value is kept for aclrtGetSysParamOpt. Results here are deterministic, and checked, whatever it is."""
    _parameters[member("opt", opt, aclSysParamOpt)] = value
    return ACL_SUCCESS


@entry_point()
def aclrtCtxSetSysParamOpt(opt: int, value: int) -> int:
    """As aclrtSetSysParamOpt, for the current context, where nothing reads it."""
    devices.current_context()
    member("opt", opt, aclSysParamOpt)
    return ACL_SUCCESS


@entry_point(null_and_status)
def aclrtGetSysParamOpt(opt: int) -> tuple[int | None, int]:
    return _parameters[member("opt", opt, aclSysParamOpt)], ACL_SUCCESS


@entry_point()
def aclrtSetOpExecuteTimeOut(timeout: int) -> int:
    """The limit is for a card's speed, so it never ends an operator here."""
    return ACL_SUCCESS


@entry_point()
def aclrtSetOpWaitTimeout(timeout: int) -> int:
    """The limit is for a card's speed, so it never ends a wait for an event here."""
    return ACL_SUCCESS


@entry_point()
def aclSetCompileopt(opt: int, value: str | None) -> int:
    """The options are for aclopCompileAndExecute, which is refused."""
    member("opt", opt, aclCompileOpt)
    if value is None:
        raise UncannError("'value' is null; allowed: a text")
    return ACL_SUCCESS


@entry_point(null_and_status)
def aclGetDeviceCapability(deviceId: int, deviceInfo: int) -> tuple[int | None, int]:
    devices.checked("deviceId", deviceId)
    chip = settings.current().chip
    is_split = chip.family in (Family.A2, Family.A3, Family.ASCEND_950)
    return {
        aclDeviceInfo.ACL_DEVICE_INFO_AI_CORE_NUM: chip.cores // 2 if is_split else chip.cores,
        aclDeviceInfo.ACL_DEVICE_INFO_VECTOR_CORE_NUM: chip.cores if is_split else 0,
        aclDeviceInfo.ACL_DEVICE_INFO_L2_SIZE: _L2_BYTES,
    }[member("deviceInfo", deviceInfo, aclDeviceInfo)], ACL_SUCCESS


@entry_point()
def aclrtDeviceGetBareTgid() -> tuple[int, int]:
    return os.getpid(), ACL_SUCCESS
