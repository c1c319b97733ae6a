"""Reads a folder of images, in the split that the user's lists, its own lists or its subfolders give."""

from dataclasses import replace
from pathlib import Path

from lode_tune.config.data_fields import DataConfig
from lode_tune.data.dataset import Dataset
from lode_tune.data.domains import list_domains
from lode_tune.data.model_input import Pretrained
from lode_tune.data.readers.layouts import list_folder
from lode_tune.data.readers.listed import read_files
from lode_tune.data.readers.lists import list_from_fields
from lode_tune.data.readers.official import list_official


def read_folder(source: Path, config: DataConfig, pretrained: Pretrained | None) -> Dataset:
    if config.train_list is not None:
        listing = list_from_fields(source, config)
    elif official := list_official(source, config):
        return replace(read_files(source, official, config, pretrained), has_archives_split=True)
    else:
        listing = (list_domains if config.scenario == "domain" else list_folder)(source, config)
    return read_files(source, listing, config, pretrained)
