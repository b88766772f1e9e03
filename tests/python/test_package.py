"""The wheel, its types and its manual."""

import ast
import importlib.metadata
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import st5800
from st5800 import aio, bulk, fn, mock

CHECKOUT = Path(__file__).parents[2]


def test_the_installed_wheel_needs_nothing_of_the_checkout():
    package = Path(st5800.__file__).parent
    assert package.parent.name == "site-packages"
    assert (package / "py.typed").exists()
    assert importlib.metadata.version("st5800") == st5800.__version__
    dynamic = subprocess.check_output(["readelf", "-d", st5800._native.__file__], text=True)
    assert not re.search("libst5800|RUNPATH|RPATH", dynamic)


def test_the_stub_has_just_what_the_module_has():
    stub = ast.parse(Path(st5800.__file__).with_name("_native.pyi").read_text())

    def declared(body):
        names = (
            getattr(getattr(node, "target", None), "id", getattr(node, "name", "_"))
            for node in body
        )
        return {name for name in names if name[0] != "_"}

    def defined(owner):
        return {name for name in vars(owner) if name[0] != "_"}

    assert declared(stub.body) == defined(st5800._native)
    for node in stub.body:
        if isinstance(node, ast.ClassDef):
            assert declared(node.body) == defined(getattr(st5800._native, node.name))


def test_the_typed_keywords_are_those_that_each_call_takes(cell, archive):
    for options, call in [
        (st5800.ClientOptions, lambda **given: st5800.Client(cell.address, **given)),
        (st5800.StoreOptions, lambda **given: archive.store(b"", **given)),
        (st5800.ItemOptions, lambda **given: archive.amend(archive.store(b"").id, **given)),
        (st5800.QueryOptions, archive.query),
        (st5800.ChangeOptions, archive.changes),
        (st5800.CountByOptions, lambda **given: archive.count_by("dc.title", **given)),
        (mock.CellOptions, mock.Cell),
        (mock.Fault, lambda **given: cell.inject("error", **given)),
        (bulk.IngestOptions, lambda **given: bulk.ingest(archive, "x", **given)),
        (bulk.ExportOptions, lambda **given: bulk.export_bag(archive, "x", **given)),
        (bulk.VerifyOptions, lambda **given: bulk.verify(archive, **given)),
        (bulk.MirrorOptions, lambda **given: bulk.mirror(archive, archive, **given)),
        (bulk.AnnotateOptions, lambda **given: bulk.annotate(archive, ids=[], **given)),
        (bulk.WithdrawOptions, lambda **given: bulk.withdraw(archive, ids=[], reason="x", **given)),
        (bulk.GetOptions, lambda **given: bulk.get_files(archive, "x", **given)),
        (bulk.TreeOptions, lambda **given: bulk.find_file(archive, "x", **given)),
        (bulk.SyncOptions, lambda **given: bulk.sync_catalogue(archive, **given)),
        (bulk.AcceptOptions, lambda **given: bulk.accept_losses("x", **given)),
        (bulk.RunOptions, lambda **given: bulk.compact_catalogue("x", **given)),
    ]:
        with pytest.raises((TypeError, ValueError), match="the options are") as caught:
            call(unknown=1)
        taken = set(str(caught.value).partition("the options are ")[2].split(", "))
        translated = {"schema", "clock", "seed", "reason"}
        assert taken - translated == options.__optional_keys__ - translated, options


def test_every_public_name_has_a_docstring():
    found = [
        getattr(module, name) for module in (st5800, aio, bulk, mock) for name in module.__all__
    ]
    found += [getattr(fn, name) for name in dir(fn) if name.islower() and name[0] != "_"]
    for owner in filter(inspect.isclass, list(found)):
        found += [getattr(owner, name) for name in vars(owner) if name[0] != "_"]
    described = [each for each in found if inspect.isfunction(each) or type(each) is type]
    assert len(described) > 150
    assert [each for each in described if not inspect.getdoc(each)] == []


def test_the_examples_of_the_manual_run_and_pass_mypy(cell, tmp_path):
    pages = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/python*.md"))]
    (tmp_path / "scans").mkdir()
    (tmp_path / "harbour.tif").write_bytes(b"II*\0 a harbour")
    (tmp_path / "scans/index.csv").write_text("name,year\nharbour,1912\n")
    scripts = []
    for page in pages:
        code = "\n".join(re.findall(r"(?s)```python\n(.*?)```", page.read_text()))
        scripts.append(tmp_path / f"test_page_{len(scripts)}.py")
        scripts[-1].write_text(code.replace("localhost:8080", cell.address))
    for command in (
        ["pytest", "-q"],
        ["mypy", "--strict", "--ignore-missing-imports", "--allow-untyped-defs"],
    ):
        subprocess.run([sys.executable, "-m", *command, *scripts], cwd=tmp_path, check=True)
