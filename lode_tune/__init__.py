from lode_tune._version import __version__
