"""The bundled methods, one file each. Import a class from here to subclass it."""

from lode_tune.config.section import known_name
from lode_tune.errors import InputError, did_you_mean
from lode_tune.methods.agem import AGem
from lode_tune.methods.aper import Aper
from lode_tune.methods.bic import Bic
from lode_tune.methods.cls_er import ClsEr
from lode_tune.methods.coda_prompt import CodaPrompt
from lode_tune.methods.common.base import Method
from lode_tune.methods.der_expand import DerExpand
from lode_tune.methods.derpp import DerPlusPlus
from lode_tune.methods.dualprompt import DualPrompt
from lode_tune.methods.ease import Ease
from lode_tune.methods.er import Er
from lode_tune.methods.er_ace import ErAce
from lode_tune.methods.esmer import Esmer
from lode_tune.methods.ewc import Ewc
from lode_tune.methods.fecam import FeCam
from lode_tune.methods.finetune_joint import Finetune, Joint
from lode_tune.methods.foster import Foster
from lode_tune.methods.gdumb import GDumb
from lode_tune.methods.icarl import Icarl
from lode_tune.methods.inflora import InfLora
from lode_tune.methods.l2p import L2p
from lode_tune.methods.lwf import Lwf
from lode_tune.methods.memo import Memo
from lode_tune.methods.mir import Mir
from lode_tune.methods.ncm import Ncm
from lode_tune.methods.pass_ import Pass
from lode_tune.methods.pcr import Pcr
from lode_tune.methods.podnet import PodNet
from lode_tune.methods.ranpac import RanPac
from lode_tune.methods.ranpac_full import RanPacFull
from lode_tune.methods.scr import Scr
from lode_tune.methods.slca import Slca
from lode_tune.methods.slda import Slda
from lode_tune.methods.ssil import Ssil
from lode_tune.methods.tamil import Tamil
from lode_tune.methods.ucir import Ucir
from lode_tune.methods.wa import Wa
from lode_tune.plugins import Sources, is_reference, load_class

METHODS: dict[str, type[Method]] = {
    "finetune": Finetune,
    "joint": Joint,
    "er": Er,
    "derpp": DerPlusPlus,
    "esmer": Esmer,
    "er_ace": ErAce,
    "mir": Mir,
    "scr": Scr,
    "pcr": Pcr,
    "cls_er": ClsEr,
    "tamil": Tamil,
    "icarl": Icarl,
    "bic": Bic,
    "ssil": Ssil,
    "ucir": Ucir,
    "podnet": PodNet,
    "pass": Pass,
    "ewc": Ewc,
    "lwf": Lwf,
    "wa": Wa,
    "der_expand": DerExpand,
    "foster": Foster,
    "memo": Memo,
    "gdumb": GDumb,
    "agem": AGem,
    "ncm": Ncm,
    "ranpac": RanPac,
    "fecam": FeCam,
    "slda": Slda,
    "l2p": L2p,
    "dualprompt": DualPrompt,
    "coda_prompt": CodaPrompt,
    "inflora": InfLora,
    "aper": Aper,
    "ease": Ease,
    "ranpac_full": RanPacFull,
    "slca": Slca,
}
ON_A_VIT = [name for name, method in METHODS.items() if method.vit_blocks]
ON_ANY_NETWORK = [name for name in METHODS if name not in ON_A_VIT]
OTHER_NAMES = {"simplecil": "ncm"}


def find_method(name: str, sources: Sources | None = None) -> tuple[str, type[Method]]:
    """A method's proper name and its class."""
    if is_reference(name):
        return name, load_class(name, Method, sources)
    known = known_name(name, (*METHODS, *OTHER_NAMES))
    if known_name(name, ("der",)):
        raise InputError(
            f"'{name}' is the name of two methods. Write derpp for dark experience replay, or der_expand for "
            "the dynamically expandable representation."
        )
    if known is None and "lode" in name.lower():
        raise InputError(
            f"there is no method '{name}'. Name the method that LODE joins, and add a lode section."
        )
    if known is None:
        hint = "Add the class, as file.py:Name." if name.endswith(".py") else did_you_mean(name, METHODS)
        raise InputError(f"there is no method '{name}'. {hint}")
    known = OTHER_NAMES.get(known, known)
    return known, METHODS[known]
