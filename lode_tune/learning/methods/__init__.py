"""The bundled methods, one file each."""

import importlib

from lode_tune.config.section import known_name
from lode_tune.errors import InputError, did_you_mean
from lode_tune.learning.methods.base import Method
from lode_tune.plugins import Sources, is_reference, load_class

METHODS = {
    "finetune": "finetune_joint.Finetune",
    "joint": "finetune_joint.Joint",
    "er": "er.Er",
    "derpp": "derpp.DerPlusPlus",
    "esmer": "esmer.Esmer",
    "er_ace": "er_ace.ErAce",
    "mir": "mir.Mir",
    "scr": "scr.Scr",
    "pcr": "pcr.Pcr",
    "cls_er": "cls_er.ClsEr",
    "tamil": "tamil.Tamil",
    "icarl": "icarl.Icarl",
    "bic": "bic.Bic",
    "ssil": "ssil.Ssil",
    "ucir": "ucir.Ucir",
    "podnet": "podnet.PodNet",
    "pass": "pass_.Pass",
    "ncm": "ncm.Ncm",
    "ranpac": "ranpac.RanPac",
}


def find_method(name: str, sources: Sources | None = None) -> tuple[str, type[Method]]:
    """A method's proper name and its class."""
    if is_reference(name):
        return name, load_class(name, Method, sources)
    known = known_name(name, tuple(METHODS))
    if known is None and "lode" in name.lower():
        raise InputError(
            f"there is no method '{name}'. Name the method that LODE joins, and add a lode section."
        )
    if known is None:
        hint = "Add the class, as file.py:Name." if name.endswith(".py") else did_you_mean(name, METHODS)
        raise InputError(f"there is no method '{name}'. {hint}")
    module, class_name = METHODS[known].split(".")
    return known, getattr(importlib.import_module(f"{__name__}.{module}"), class_name)
