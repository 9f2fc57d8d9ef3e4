"""SciPy, for the math function that NumPy cannot express."""

from scipy import special

import inputs
from peer import Address, Peer


def connect(_address: Address) -> Peer:
    return Peer({"SciPy": {"erf": special.erf}}, inputs.on_host)
