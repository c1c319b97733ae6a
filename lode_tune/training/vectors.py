"""Refuses a network, a method or a field that doesn't go with the kind of the data."""

from lode_tune.config.model_fields import NO_BACKBONE
from lode_tune.data.kinds import Kind
from lode_tune.errors import InputError
from lode_tune.plugins import is_reference
from lode_tune.training.setup import Setup


def require_the_right_kind(setup: Setup) -> None:
    config, network = setup.config, setup.config.model.name
    if setup.stream.kind is Kind.IMAGES and network == NO_BACKBONE:
        raise InputError("model.name: none lets the head read vectors, but the data holds images.")
    if setup.stream.kind is Kind.IMAGES or setup.stream.holds_features:
        return
    if not setup.method.takes_features:
        fix = (
            "If it hands them to the network unaltered, give its class takes_features = True."
            if is_reference(config.method.name)
            else "Choose one that takes them, such as er or ncm."
        )
        raise InputError(f"method.name: {config.method.name} needs images, but the data holds vectors. {fix}")
    if network not in ("auto", NO_BACKBONE, "mlp") and not is_reference(network):
        raise InputError(f"model.name: {network} needs images, but the data holds vectors. Use none or mlp.")
    for field in ("augment", "normalise"):
        if getattr(config.data, field) not in ("auto", "none"):
            raise InputError(f"data.{field} is for images, and vectors are used as they are. Remove it.")
