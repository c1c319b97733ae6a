"""Tells Ray on a test host its own address. Python loads this as it starts.

Even with --node-ip-address, `ray start` looks up the route to a public DNS server. No test may aim at one.
"""

import gc
import socket
import sys
from importlib.machinery import PathFinder

LOOK_UP = "node_ip_address_from_perspective"


class OwnAddress:
    def find_spec(self, name, path, target=None):
        if name == "ray._raylet" and (spec := PathFinder.find_spec(name, path)):
            load = spec.loader.exec_module

            def load_and_tell(module):
                load(module)
                # Some modules have taken the function already, in a circular import.
                for each in [each for key, each in sys.modules.items() if key.startswith("ray.")]:
                    if LOOK_UP in vars(each):
                        setattr(
                            each, LOOK_UP, lambda address=None: socket.gethostbyname(socket.gethostname())
                        )

            spec.loader.exec_module = load_and_tell
            return spec
        return None


sys.meta_path.insert(0, OwnAddress())
gc.set_threshold(50_000)  # as in tests/startup/
