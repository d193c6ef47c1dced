"""Scrambling bits, for hash tables and for random numbers that need no state."""

from nextword.jit.intrinsics import signed, unsigned
from nextword.jit.kernels import helper


@helper
def mix(value: int) -> int:
    """The finaliser of SplitMix64 (Steele et al. 2014)."""
    bits = unsigned(value)
    bits = (bits ^ (bits >> unsigned(30))) * unsigned(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> unsigned(27))) * unsigned(0x94D049BB133111EB)
    return signed(bits ^ (bits >> unsigned(31)))


@helper
def random_bits(seed: int, index: int) -> int:
    """The random 64-bit number at `index` in the sequence that the seed defines."""
    return mix(signed(unsigned(seed) + unsigned(index) * unsigned(0x9E3779B97F4A7C15)))
