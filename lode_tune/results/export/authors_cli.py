"""Writes a config as the command line of the LODE authors' `main.py`."""

import shlex

from lode_tune.config.run import RunConfig, TrainConfig
from lode_tune.errors import InputError

# The authors' name for each data set, by our source and number of tasks.
DATA_SETS = {
    ("cifar10", 5): "seq-cifar10",
    ("cifar100", 5): "seq-cifar100",
    ("tiny-imagenet", 10): "seq-tinyimg",
}
METHOD_FLAGS = {
    "er": {},
    "derpp": {"alpha": "logit_weight", "beta": "label_weight"},
    "esmer": {
        "ema_model_alpha": "alpha",
        "ema_model_update_freq": "ema_update_rate",
        "reg_weight": "consistency_weight",
        "loss_margin": "loss_margin",
        "loss_alpha": "error_decay",
        "std_margin": "std_margin",
        "task_warmup": "warmup_epochs",
    },
}
_PLAIN_TRAINING = (
    "updates_per_batch",
    "warmup_epochs",
    "clip_norm",
    "optimizer",
    "momentum",
    "weight_decay",
    "schedule",
    "future_classes",
    "backbone_lr_scale",
)


def to_flags(config: RunConfig) -> str:
    method, lode = config.method.name, config.lode
    fixed: dict[str, object] = {
        "model.name": "resnet18",
        "model.frozen": False,
        "data.augment": "crop_flip",
        "data.normalise": "auto",
        **(
            {"data.padding": 4}
            if config.data.padding != "auto" or config.data.source == "tiny-imagenet"
            else {}
        ),
        "data.scenario": "class",
        "data.long_tail": None,
        "data.shots": None,
        "data.label_noise": 0,
        "data.class_order": "natural",
        "data.classes": None,
        "data.image_size": None,
        "data.train_on_validation": True,
        "train.first_task": {},
        "method.total_bytes": None,
        **({"method.memory_policy": "reservoir"} if method in METHOD_FLAGS else {}),
        **{f"train.{field}": getattr(TrainConfig(), field) for field in _PLAIN_TRAINING},
        **({"lode.weights": "lode"} if lode else {}),
        # Their plain ER takes one forward pass. Their LODE (ER) takes two, and has no C.
        **({"method.joint_forward": lode is None} if method == "er" else {}),
        **({"lode.C": 1.0} if method == "er" and lode else {}),
    }
    obstacles = [f"{path} must be {value}" for path, value in fixed.items() if config.value_at(path) != value]
    if method not in METHOD_FLAGS:
        obstacles.insert(0, f"method.name must be one of {', '.join(METHOD_FLAGS)}")
    tasks = config.data.tasks if isinstance(config.data.tasks, int) else 0
    if (config.data.source, tasks) not in DATA_SETS:
        obstacles.insert(0, "the data must be cifar10 or cifar100 in 5 tasks, or tiny-imagenet in 10")
    if obstacles:
        raise InputError(
            f"the authors' main.py can't express this config: {'; '.join(obstacles)}. Export yaml or json."
        )
    settings = config.method.settings
    flags = {
        "model": f"lode_{method}" if lode else method,
        "dataset": DATA_SETS[config.data.source, tasks],
        "buffer_size": settings["memory_size"],
        "lr": config.train.lr,
        "batch_size": config.train.batch_size,
        "minibatch_size": settings["replay_batch"],
        "n_epochs": config.train.epochs,
        **({"rho": lode.rho} if lode else {}),
        **({"C": lode.C} if lode and method != "er" else {}),
        **{flag: settings[field] for flag, field in METHOD_FLAGS[method].items()},
    }
    return shlex.join(
        ["python", "main.py", *(part for flag, value in flags.items() for part in (f"--{flag}", str(value)))]
    )
