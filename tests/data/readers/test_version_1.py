"""Studies that were stored before data.reader_version existed keep their pixels, labels and class order."""

import pytest

from lode_tune import InputError
from lode_tune.config.data_fields import DataConfig
from tests.data.readers import older_data

# The start of each fingerprint, as the last release without data.reader_version gave it. Never update one.
FINGERPRINTS = {
    "ordinary": "38b64c6cf3fd8e2d",
    "every_sixteen_bit_value": "20aaa8cb82650972",
    "twelve_bits": "f5aa5ffb0d9b7a8c",
    "twelve_bit_colour": "ec55c0a68a874f9d",
    "thirty_two_bits": "d82c8a5793754fb4",
    "thumbnails": "182460431e673ed6",
    "splits_as_classes": "c28b040ea9c34361",
    "a_split_named_eval": "99e093b3cbf1d5f6",
    "tiny_imagenet": "4e79acd7e6249f2b",
    "dim_fractions": "f2f84a85e05c066a",
    "arrays_on_two_scales": "190db73121961a5b",
    "arrays_with_a_dev_split": "5d3ee7e94bb234d7",
}


@pytest.mark.parametrize("name", FINGERPRINTS)
def test_a_stored_data_section_keeps_its_fingerprint(tmp_path, load, name):
    stored = DataConfig.with_former_values({"source": getattr(older_data, name)(tmp_path)})
    assert load(**stored).fingerprint.startswith(f"sha256:{FINGERPRINTS[name]}")


@pytest.mark.parametrize("name", ["ordinary", "every_sixteen_bit_value"])
def test_data_that_was_read_rightly_is_the_same_in_version_2(tmp_path, load, name):
    assert load(getattr(older_data, name)(tmp_path)).fingerprint.startswith(f"sha256:{FINGERPRINTS[name]}")


def test_images_that_version_1_makes_blank_cannot_be_split(tmp_path, load, warnings):
    with pytest.raises(InputError, match="all copies of one"):
        load(older_data.white_on_transparent(tmp_path), reader_version=1)
    assert "can hardly be seen" in warnings()


def test_the_cache_keeps_the_versions_apart(tmp_path, load):
    older_data.twelve_bits(tmp_path)
    assert [load(reader_version=version).train.images.max() for version in (1, 2, 1)] == [16, 255, 16]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("splits_as_classes", "splits would be taken for classes"),
        ("twelve_bits", "keep fewer than 32 of their levels"),
        ("arrays_on_two_scales", "scaled alike in both splits"),
    ],
)
def test_what_version_1_misreads_is_warned_of(tmp_path, load, warnings, name, expected):
    load(getattr(older_data, name)(tmp_path), reader_version=1)
    assert expected in warnings()
