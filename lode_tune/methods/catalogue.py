"""What sets the bundled methods apart, for `lode-tune list` and the table in docs/methods.md."""

from typing import NamedTuple

from lode_tune.methods import METHODS

# Each family's methods, and what each carries into the next task beside one network.
FAMILIES = {
    "bound": {"finetune": "nothing", "joint": "nothing"},
    "replay": {
        "er": "examples",
        "derpp": "examples, their logits",
        "er_ace": "examples",
        "mir": "examples",
        "scr": "examples, class means",
        "pcr": "examples",
        "gdumb": "examples",
        "agem": "examples",
    },
    "averaged network": {
        "esmer": "examples, an average",
        "cls_er": "examples, two averages",
        "tamil": "examples, an average, gates",
    },
    "exemplars": {
        "icarl": "examples, a teacher, class means",
        "bic": "examples, a teacher",
        "ssil": "examples, a teacher",
        "ucir": "examples, a teacher",
        "podnet": "examples, a teacher",
        "wa": "examples, a teacher",
    },
    "expanding": {
        "der_expand": "examples, a backbone for each task",
        "foster": "examples",
        "memo": "examples, a last stage for each task",
    },
    "regularised": {
        "ewc": "old weights, their importance",
        "lwf": "a teacher",
        "pass": "a teacher, class means",
    },
    "frozen backbone": {
        "ncm": "class means",
        "ranpac": "a Gram matrix, class sums",
        "fecam": "class means and covariances",
        "slda": "class means, one covariance",
    },
    "prompts": {
        "l2p": "a pool of prompts",
        "dualprompt": "prefixes for each task",
        "coda_prompt": "prefixes for each task",
    },
    "low-rank updates": {"inflora": "an update for each task, the free directions"},
    "adapters": {
        "aper": "adapters, class means",
        "ease": "adapters for each task, class means",
        "ranpac_full": "adapters, a Gram matrix, class sums",
    },
    "slow fine-tuning": {"slca": "class means and covariances"},
}
HEADER = ("method", "family", "stores", "pretrained", "task boundaries", "LODE", "vectors")


class Traits(NamedTuple):
    name: str
    family: str
    stores: str
    pretrained: str
    task_boundaries: str
    lode: str
    vectors: str


def catalogue() -> list[Traits]:
    return [
        _traits(name, family, stores)
        for family, members in FAMILIES.items()
        for name, stores in members.items()
    ]


def _traits(name: str, family: str, stores: str) -> Traits:
    method = METHODS[name]
    is_for_pretrained = method.defaults.get("model.frozen") or method.recipe.pretrained
    return Traits(
        name,
        family,
        stores,
        pretrained="a ViT" if method.vit_blocks else "needed" if is_for_pretrained else "no",
        task_boundaries="no" if method.task_free else "needed",
        lode="no" if method.no_lode else "joins",
        vectors="yes" if method.takes_features else "no",
    )
