"""SciPy, for filters, for transforms on every core, and for the math function that NumPy lacks."""

from functools import partial
from types import SimpleNamespace

import numpy as np
from scipy import fft, ndimage, sparse, special

import filters
import inputs
import transforms
from peer import Address, Dialect, Peer


def connect(_address: Address) -> Peer:
    names = ["fft", "ifft", "fftn", "ifftn", "rfft", "irfft"]
    threaded = SimpleNamespace(**{name: partial(getattr(fft, name), workers=-1) for name in names})
    forms = {
        "erf": special.erf,
        **transforms.forms(Dialect(np), threaded),
        **filters.forms(np, ndimage, sparse),
    }
    return Peer({"SciPy": forms}, inputs.on_host)
