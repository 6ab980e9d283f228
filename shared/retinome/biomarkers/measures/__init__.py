"""The measures, one module per family. Importing a module registers its measures."""

from importlib import import_module
from pkgutil import iter_modules

from retinome.biomarkers.registry import MEASURES

__all__ = ["MEASURES"]

# The import order is the order of the columns in a result. The others follow by name.
_FIRST_MODULES = ("bifurcations", "intensity")

for _name in (*_FIRST_MODULES, *(module.name for module in iter_modules(__path__))):
    import_module(f"{__name__}.{_name}")
