from sekisho.settings.schema import Settings

__all__ = ["Settings"]
