"""The transforms group, as `src/workloads/transforms.rs` defines it."""

import math
from typing import Any

from peer import Dialect, Forms, Prepared, Tensor


def forms(dialect: Dialect, fft: Any, **like: Any) -> Forms:
    """`fft` is a namespace like `numpy.fft`. `like` puts a new array on the device."""
    xp: Any = dialect.xp

    def signal_and_delay(a: Tensor) -> tuple[Tensor, ...]:
        k = xp.arange(a.shape[1], dtype=a.dtype, **like)
        return a * (1 + 0j), xp.exp(k * (-2j * math.pi / a.shape[1]))

    return {
        "fft": Prepared(lambda a: (fft.ifft(a),), dialect.whole(lambda z: fft.fft(z))),
        "fftn": Prepared(lambda a: (fft.ifftn(a),), dialect.whole(lambda z: fft.fftn(z))),
        "rfft": Prepared(lambda a: (fft.irfft(a),), dialect.whole(lambda x: fft.rfft(x))),
        "fft_filter": Prepared(
            signal_and_delay, dialect.whole(lambda z, h: fft.ifft(fft.fft(z) * h))
        ),
    }
