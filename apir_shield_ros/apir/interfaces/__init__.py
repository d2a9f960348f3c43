"""One interface a file, each in that file's `INTERFACES`."""

from apir_shield_ros.apir.interfaces.interface import Interface
from apir_shield_ros.discovery import declared_in

BY_NAME: dict[str, Interface] = {each.name: each for each in declared_in(__name__, "INTERFACES")}
