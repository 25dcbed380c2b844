"""Every selection method, by its name."""

from collections.abc import Iterable

from alhelpers.errors import AlhelpersError
from alhelpers.methods.benefit import frugal, thrift
from alhelpers.methods.sampling import soft
from alhelpers.selection import METHODS, Method, methods_of


def methods_for(experts: Iterable[str] = ()) -> dict[str, Method]:
    """The paper's and ours, with us- and lbp- before the name of each of these experts."""
    known: dict[str, Method] = {**METHODS, "frugal": frugal, "thrift": thrift, "soft": soft}
    for expert in experts:
        known |= methods_of(expert)
    return known


def method_named(name: str, experts: Iterable[str] = ()) -> Method:
    if name not in (known := methods_for(experts)):
        raise AlhelpersError(f"No method {name!r}. Choose from: {', '.join(known)}.")
    return known[name]
