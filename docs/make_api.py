"""Write api.md from the docstrings: ``make docs``."""

import inspect
import re
import textwrap
from functools import cached_property
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).with_name("api.md")
MODULES = ["csom", "csom.topology", "csom.metrics", "csom.analysis", "csom.plot", "csom.io"]
INTRODUCTION = """\
# API reference

Every public name. `make docs` writes this page from the docstrings, so edit those. The
[guide](guide.md) is the place to start."""


def page():
    """Return the text of the whole reference."""
    homes = {module: public_names(module) for module in MODULES}
    parts = [INTRODUCTION, index(homes)]
    for module, names in homes.items():
        parts += [f"## {module}", markdown(import_module(module).__doc__)]
        for name, thing in names.items():
            parts += entry(name, thing)
    return "\n\n".join(filter(None, parts)) + "\n"


def public_names(module):
    """Return what is listed under a module, each by the shortest name that reaches it."""
    top, package = import_module("csom"), import_module(module)
    below = {name for other in MODULES[1:] for name in import_module(other).__all__}
    names = {}
    for name in package.__all__:
        thing = getattr(package, name)
        is_documented = inspect.isclass(thing) or inspect.isfunction(thing)
        if is_documented and not (package is top and name in below):
            names[f"{'csom' if name in top.__all__ else module}.{name}"] = thing
    return names


def index(homes):
    lines = ["| Module | Names |", "|---|---|"]
    for module, names in homes.items():
        links = (f"[{name.split('.')[-1]}](#{name.replace('.', '').lower()})" for name in names)
        lines.append(f"| `{module}` | {', '.join(links)} |")
    return "\n".join(lines)


def entry(name, thing):
    yield f"### {name}"
    if inspect.isfunction(thing) or is_built_by_users(thing):
        yield f"`{name}{signature(thing)}`"
    if inspect.isclass(thing) and (bases := public_bases(thing)):
        yield f"Has the members of `{bases[0].__name__}`."
    yield markdown(thing.__doc__)
    if inspect.isclass(thing):
        for member, value in members(thing).items():
            call = signature(getattr(thing, member)) if callable(getattr(thing, member)) else ""
            yield f"#### `{thing.__name__}.{member}{call}`"
            yield markdown(value.__doc__)


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("csom.")


def public_bases(cls):
    public = {name for module in MODULES for name in import_module(module).__all__}
    return [base for base in cls.__mro__[1:] if is_ours(base) and base.__name__ in public]


def is_built_by_users(cls):
    """Whether the constructor is of use, as that of a result or an error is not."""
    return "Parameters\n" in cls.__doc__ or (is_ours(cls.__init__) and public_bases(cls))


def members(cls):
    """Return the documented methods and properties, but for those that a public base lists."""
    kinds = (property, cached_property, classmethod, staticmethod)
    listed = {name for base in public_bases(cls) for name in dir(base)}
    found = {}
    for owner in filter(is_ours, cls.__mro__):
        for name, value in vars(owner).items():
            is_member = inspect.isfunction(value) or isinstance(value, kinds)
            if is_member and value.__doc__ and not name.startswith("_") and name not in listed:
                found.setdefault(name, value)
    return found


def signature(thing):
    """Return the parameters without annotations, or the addresses of default objects."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(thing).parameters.values()
        if parameter.name != "self"
    ]
    return re.sub(r"<[^>]* at 0x\w+>", "...", str(inspect.Signature(parameters)))


def markdown(docstring):
    """Convert numpydoc."""
    text = inspect.cleandoc(docstring or "").replace("``", "`")
    summary, *sections = re.split(r"^(\w[\w ]*)\n-{3,}\n", text, flags=re.MULTILINE)
    parts = [prose(summary)]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        is_list = title in ("Parameters", "Attributes", "Returns", "Yields", "Raises")
        parts += [f"*{title}*", bullets(body) if is_list else prose(body)]
    return "\n\n".join(parts)


def prose(text):
    text = re.sub(r"^>>> .*(?:\n.+)*", r"```pycon\n\g<0>\n```", text.strip(), flags=re.MULTILINE)
    return linked(text.replace("::\n", ":\n"))


def bullets(body):
    lines = []
    for head, description in re.findall(r"^(\S.*)((?:\n+ .*)*)", body, flags=re.MULTILINE):
        names, _, kind = head.partition(" : ")
        line = f"- `{names}`" + (f" ({kind})" if kind else "")
        description = textwrap.indent(textwrap.dedent(description).strip(), "  ")
        lines.append(f"{line}:\n{linked(description)}" if description else line)
    return "\n".join(lines)


def linked(text):
    return re.sub(r"docs/(\w+\.md)", r"[\1](\1)", text)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
