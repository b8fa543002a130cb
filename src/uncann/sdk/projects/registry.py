"""Which projects a program's calls go to: those of `uncann run --op`, and then the installed ones.

An installed project is a copy of its sources under opp/projects/<operator>, so it needs its folder no more, and a new
build of the installation builds it again by itself.
"""

import contextlib
import functools
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from uncann import acl
from uncann.aicore import settings
from uncann.base import socs
from uncann.base.dtypes import DType, listed
from uncann.base.errors import UncannError, UncannValueError
from uncann.sdk import headers
from uncann.sdk.builds import Builder
from uncann.sdk.installation import Installation, locked, write_all
from uncann.sdk.projects import entry_points
from uncann.sdk.projects.definitions import Definition
from uncann.sdk.projects.sources import Project
from uncann.sdk.prototypes import Prototype
from uncann.sdk.toolchain import BuildError

_RECORD = "project.json"


def _installed(installation: Installation) -> dict[str, dict[str, Any]]:
    """By operator: the folder that it came from, its header's name and its prototypes."""
    records = {}
    for path in sorted(installation.base.glob(f"opp/projects/[!.]*/{_RECORD}")):
        with contextlib.suppress(FileNotFoundError):  # another process may be removing it
            records[path.parent.name] = json.loads(path.read_text())
    return records


def _record(project: Project, definition: Definition) -> dict[str, Any]:
    prototypes = [each.text for each in entry_points.prototypes(definition)]
    return {"folder": str(project.folder), "header": f"aclnn_{definition.file_name}.h", "prototypes": prototypes}


def _interface(records: Iterable[dict[str, Any]]) -> dict[str, str]:
    """The headers, and the source of libcust_opapi."""
    declared = {record["header"]: list(map(Prototype.parse, record["prototypes"])) for record in records}
    texts = {
        name: headers.header(f"custom/{name}", ["aclnn/acl_meta.h"], (f"{each.declaration};" for each in prototypes))
        for name, prototypes in declared.items()
    }
    every = [each for prototypes in declared.values() for each in prototypes]
    return texts | {"entry_points.cpp": headers.entry_points(["aclnn/acl_meta.h"], every)}


def for_one_run(
    installation: Installation, folders: Sequence[Path], flags: Sequence[str]
) -> tuple[Path, dict[str, str]]:
    """A folder with the headers and the entry points' source, and what the program needs in its environment."""
    records = _installed(installation)
    chosen = {}
    for folder in folders:
        project = Project(installation, folder.absolute(), flags=flags)
        for definition in project.host.definitions:
            project.entry(definition)
            records[definition.name], chosen[definition.name] = _record(project, definition), str(project.folder)
    generated = Builder(installation).folder_of(_interface(records.values()))
    return generated, {"UNCANN_PROJECTS": json.dumps({"folders": chosen, "flags": flags})} if chosen else {}


def install(installation: Installation, folder: Path, say: Callable[[str], None]) -> None:
    project = Project(installation, Path(os.path.abspath(folder)))
    definitions = project.host.definitions
    for definition in definitions:
        _build_kernels(project, definition, say)
    own = {path for half in ("op_host", "op_kernel") for path in (project.folder / half).rglob("*") if path.is_file()}
    others = {Path(os.path.abspath(file)) for file in project.builder.files}
    store = installation.base / "opp" / "projects"
    store.mkdir(parents=True, exist_ok=True)
    with locked(store), tempfile.TemporaryDirectory(dir=store, prefix=".") as work:
        for definition in definitions:
            staged = Path(work, definition.name)
            for path in own | {each for each in others if installation.base not in each.parents}:
                (copy := Path(f"{staged}/files{path}")).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
            (staged / _RECORD).write_text(json.dumps(_record(project, definition)))
            _retire(store / definition.name, work)
            staged.rename(store / definition.name)
        _publish(installation)
    for definition in definitions:
        replaces = ", in place of the built-in one" * hasattr(acl, f"aclnn{definition.name}")
        header = installation.vendor / f"op_api/include/aclnn_{definition.file_name}.h"
        say(f"installed aclnn{definition.name}{replaces}: {header}")


def remove(installation: Installation, name: str) -> None:
    installed, store = _installed(installation), installation.base / "opp" / "projects"
    if name not in installed:
        raise UncannValueError(
            f"no operator {name!r} is installed; the installed ones: {', '.join(installed) or 'none'}"
        )
    with locked(store), tempfile.TemporaryDirectory(dir=store, prefix=".") as work:
        _retire(store / name, work)
        _publish(installation)


def _retire(folder: Path, work: str) -> None:
    if folder.exists():
        folder.rename(Path(work, f".{folder.name}"))


def _build_kernels(project: Project, definition: Definition, say: Callable[[str], None]) -> None:
    """A kernel with template arguments is built when tiling has chosen them, so here it is only read."""
    soc = definition.chip_for(socs.current(), is_chosen=False)

    def build(combination: tuple[DType, ...]) -> BuildError | None:
        try:
            project.prebuild(definition, soc, combination)
        except BuildError as error:
            return error
        return None

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        errors = dict(zip(definition.combinations, pool.map(build, definition.combinations), strict=True))
    if all(errors.values()):
        raise next(filter(None, errors.values()))
    for combination, error in errors.items():
        if error is not None:
            say(f"warning: {definition.name} will refuse ({listed(combination)}): {error}")


def _publish(installation: Installation) -> None:
    """Each file is replaced whole, since programs may be building or running."""
    texts, builder = _interface(_installed(installation).values()), Builder(installation)
    library = builder.link(builder.objects([str(builder.folder_of(texts) / "entry_points.cpp")]), ["-shared"])
    vendor = installation.vendor
    files = {f"op_api/include/{name}": text for name, text in texts.items() if name.endswith(".h")}
    files |= {"bin/set_env.bash": installation.exports(), "../config.ini": f"load_priority={vendor.name}\n"}
    with tempfile.TemporaryDirectory(dir=vendor.parent, prefix=".") as work:
        staged = Path(work, vendor.name)
        write_all(staged, files)
        (staged / "op_api/lib").mkdir(parents=True)
        shutil.copy(library, staged / "op_api/lib/libcust_opapi.so")
        for name in (*files, "op_api/lib/libcust_opapi.so"):
            (vendor / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).replace(vendor / name)
    for header in vendor.glob("op_api/include/*.h"):
        if header.name not in texts:
            header.unlink()


@functools.cache
def _functions(base: Path, name: str) -> tuple[list[Prototype], dict[str, Callable[..., Any]]] | None:
    installation = Installation.at(base)
    for_run = json.loads(os.environ.get("UNCANN_PROJECTS") or '{"folders": {}}')
    if name in for_run["folders"]:
        project = Project(installation, Path(for_run["folders"][name]), flags=for_run["flags"])
    elif (record := _installed(installation).get(name)) is not None:
        project = Project(installation, Path(record["folder"]), str(base / "opp/projects" / name / "files"))
    else:
        return None
    definition = next(each for each in project.host.definitions if each.name == name)
    if hasattr(acl, f"aclnn{name}"):
        settings.current().journal.say(f"uncann: aclnn{name} is the operator of {project.folder}, not the built-in one")
    return entry_points.prototypes(definition), entry_points.functions(project, definition)


def entry_point_for(base: Path, prototype: Prototype) -> Callable[..., Any] | None:
    found = _functions(base, prototype.name.removeprefix("aclnn").removesuffix("GetWorkspaceSize"))
    if found is None:
        return None

    def types(of: Prototype) -> list[str]:
        return [each.c_type.removeprefix("const ") for each in of.parameters]

    own = next(each for each in found[0] if each.name == prototype.name)
    if types(own) != types(prototype):
        raise UncannError(f"the project has {own.declaration}, and this program was built for other parameters")
    return found[1][prototype.name]
