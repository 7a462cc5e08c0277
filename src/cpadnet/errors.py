"""The one exception family. A message is a single line that names the file or value and the cause."""


class CpadnetError(Exception):
    """Base of every error that cpadnet raises on purpose."""


class SettingError(CpadnetError, ValueError):
    """A camera setting, control or option is missing, malformed or out of range."""


class PhotoError(CpadnetError):
    """A photo cannot be read, or is past a limit."""


class OutputError(CpadnetError):
    """A result cannot, or may not, be written."""


class DiskFullError(OutputError):
    """The disk or quota is full, so later results would fail too."""


class ModelError(CpadnetError):
    """A model cannot be found, opened or run."""


class DataError(CpadnetError):
    """A data set or training recipe is incomplete or malformed."""
