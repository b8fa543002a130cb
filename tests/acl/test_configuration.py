import pytest

from uncann.acl import configuration


@pytest.mark.parametrize(("folder", "found"), [("torch_npu", []), ("mine", ["unsupported warning"])])
def test_only_the_users_own_request_for_a_dump_is_named(tmp_path, findings, folder, found):
    (path := tmp_path / folder / "acl.json").parent.mkdir()
    path.write_text('{"dump": {"dump_scene": "lite_exception"}}')
    configuration.check(path)
    assert findings.taken() == found
