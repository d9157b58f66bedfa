"""The version of the package, and of the eval cases and reports that it writes."""

__version__ = "0.3.0"

FORMAT_VERSION = 1
