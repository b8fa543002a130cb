"""The configuration file that aclInit takes."""

import json
import os
from typing import NoReturn

from uncann.acl import calls
from uncann.acl.calls import Failure, Misuse, report
from uncann.base import text
from uncann.base.errors import UncannValueError
from uncann.base.status import ACL_ERROR_INVALID_FILE, ACL_ERROR_PARSE_FILE
from uncann.diagnostics.findings import Rule, Severity

_MAX_BYTES = 1 << 20


def _refuse_constant(word: str) -> NoReturn:
    raise ValueError(f"JSON has no {word}")


def check(path: str | os.PathLike[str]) -> None:
    """Its settings are for a card's dumps and profiles. None is acted on, so each is named."""
    shown = repr(os.fspath(path))
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        raise Failure(ACL_ERROR_INVALID_FILE, f"'configPath' is {shown}, which is no file that can be read")
    if os.path.getsize(path) > _MAX_BYTES:
        raise Failure(ACL_ERROR_INVALID_FILE, f"{shown} is too large; allowed: {_MAX_BYTES >> 20} MiB")
    try:
        settings = json.loads(text.read(os.fspath(path)).strip() or "{}", parse_constant=_refuse_constant)
    except UncannValueError as error:
        raise Misuse(Rule.UNSUPPORTED, str(error), ACL_ERROR_PARSE_FILE) from None
    except (ValueError, RecursionError) as error:
        problem = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise Misuse(Rule.UNSUPPORTED, f"{shown} is not JSON: {problem}", ACL_ERROR_PARSE_FILE) from None
    if not isinstance(settings, dict):
        raise Misuse(Rule.UNSUPPORTED, f"{shown} holds no JSON object; allowed: {{...}}", ACL_ERROR_PARSE_FILE)
    if os.path.basename(os.path.dirname(path)) == "torch_npu":
        settings.pop("dump", None)  # the wheel's own file asks for one, and its user has not
    if settings:
        names = ", ".join(map(repr, settings))
        report(Rule.UNSUPPORTED, Severity.WARNING, f"{calls.name}: {shown} sets {names}, which has no effect here")
