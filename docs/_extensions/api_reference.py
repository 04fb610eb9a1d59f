"""Expand each `<!-- api: PACKAGE ... -->` comment into autodoc directives.

The entries are the names in each public module's `__all__`, and the classes that they return.
"""

import inspect
import re
import sys
from collections.abc import Iterator
from functools import cached_property
from typing import Any, get_args, is_typeddict

from sphinx.application import Sphinx
from sphinx.errors import ExtensionError
from sphinx.util.inspect import signature, stringify_signature
from traitlets import HasTraits

import lector_widgets
import lector_widgets.spark

PUBLIC_MODULES = (lector_widgets, lector_widgets.spark)
INTERNAL_MEMBERS = {"set_state"}  # overrides that only ipywidgets calls
PLACEHOLDER = re.compile(r"^<!-- api: (.+) -->$", re.MULTILINE)


def is_lector_object(value: Any) -> bool:
    return getattr(value, "__module__", "").startswith(f"{lector_widgets.__name__}.")


def get_function(member: Any) -> Any:
    """Return the function behind a property or class method, or else `member` itself."""
    if isinstance(member, property):
        return member.fget
    if isinstance(member, cached_property):
        return member.func
    return getattr(member, "__func__", member)


def get_public_members(cls: type) -> dict[str, Any]:
    """Return the documented methods and properties that Lector's classes give `cls`."""
    return {
        name: member
        for base in filter(is_lector_object, reversed(cls.__mro__))
        for name, member in vars(base).items()
        if not name.startswith("_")
        and name not in INTERNAL_MEMBERS
        and is_documented_member(member)
    }


def is_documented_member(member: Any) -> bool:
    function = get_function(member)
    return inspect.isfunction(function) and is_lector_object(function) and bool(function.__doc__)


def find_classes(name: str) -> list[type]:
    """Return the classes called `name` in Lector's imported modules."""
    modules = [module for key, module in sys.modules.items() if key.startswith("lector_widgets.")]
    values = [vars(module).get(name) for module in modules]
    return [value for value in values if inspect.isclass(value) and is_lector_object(value)]


def iterate_annotation_classes(annotation: Any) -> Iterator[type]:
    if isinstance(annotation, str):  # its names may be imported only under TYPE_CHECKING
        for name in re.findall(r"[\w.]+", annotation):  # pd.Series must not match Series
            yield from find_classes(name)
    if inspect.isclass(annotation) and is_lector_object(annotation):
        yield annotation
    for argument in get_args(annotation):
        yield from iterate_annotation_classes(argument)


def iterate_result_classes(value: Any) -> Iterator[type]:
    """Yield Lector's classes in the return annotations of a function or of a class's members."""
    for member in get_public_members(value).values() if inspect.isclass(value) else [value]:
        annotations = getattr(get_function(member), "__annotations__", {})
        yield from iterate_annotation_classes(annotations.get("return"))


def collect_entries() -> tuple[dict[Any, str], dict[Any, str]]:
    """Return the exported objects and the other result classes, each with its qualified name."""
    exports = {
        getattr(module, name): f"{module.__name__}.{name}"
        for module in PUBLIC_MODULES
        for name in module.__all__
    }
    results: dict[Any, str] = {}
    pending = list(exports)
    while pending:
        for cls in iterate_result_classes(pending.pop(0)):
            if cls not in exports and cls not in results and not is_typeddict(cls):
                results[cls] = f"{cls.__module__}.{cls.__name__}"
                pending.append(cls)
    return exports, results


def get_package_name(value: Any) -> str:
    return str(value.__module__.split(".")[1])


def format_directive(value: Any, entries: dict[Any, str]) -> str:
    if not inspect.isclass(value):
        return f".. autofunction:: {entries[value]}\n"
    kind = "autoexception" if issubclass(value, BaseException) else "autoclass"
    lines = [f".. {kind}:: {entries[value]}"]
    members = get_public_members(value)
    if value.__base__ in entries:  # the base class's entry has the inherited members
        lines.append("   :show-inheritance:")
        members = {name: member for name, member in members.items() if name in vars(value)}
    if members:
        lines.append(f"   :members: {', '.join(members)}")
    return "\n".join(lines) + "\n"


def expand_placeholders(app: Sphinx, document_name: str, source: list[str]) -> None:
    packages = " ".join(PLACEHOLDER.findall(source[0])).split()
    if not packages:
        return
    exports, results = collect_entries()
    entries = exports | results
    if mismatches := set(map(get_package_name, entries)).symmetric_difference(packages):
        raise ExtensionError(
            f"The api comments in {document_name} must list exactly the packages that define "
            f"public names; add or remove: {', '.join(sorted(mismatches))}"
        )

    def format_section(placeholder: re.Match[str]) -> str:
        values = [value for value in entries if get_package_name(value) in placeholder[1].split()]
        values.sort(key=lambda value: (value in results, inspect.isclass(value)))
        directives = "\n".join(format_directive(value, entries) for value in values)
        return f"```{{eval-rst}}\n{directives}```"

    source[0] = PLACEHOLDER.sub(format_section, source[0])


def format_class_signature(
    app: Sphinx, kind: str, name: str, value: Any, *_: Any
) -> tuple[str, None] | None:
    """Omit a result class's constructor, and show a widget's `__init__` instead of `__new__`."""
    if kind != "class":
        return None
    if name.rpartition(".")[0] not in [module.__name__ for module in PUBLIC_MODULES]:
        return "", None
    if issubclass(value, HasTraits):
        constructor = signature(value.__init__, bound_method=True)
        return stringify_signature(constructor, show_annotation=False), None
    return None


def setup(app: Sphinx) -> None:
    app.connect("source-read", expand_placeholders)
    app.connect("autodoc-process-signature", format_class_signature)
