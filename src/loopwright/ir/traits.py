"""Flags that describe a kind of op. Plain integers, as they are tested on every hot path."""


class Effects:
    """What running an op may do besides giving its results."""

    NONE = 0
    MAY_TRAP = 1  # undefined for some operands, or may not end: removable when unused, never speculated
    READ = 2
    WRITE = 4
    ALLOC = 8
    FREE = 16
    VISIBLE = 32  # seen outside memory (a print, an assertion): kept, and kept in order
    NESTED = 64  # whatever the ops in its regions do
    OPAQUE = 128  # may read, write or free all that it can reach
    UNKNOWN = MAY_TRAP | READ | WRITE | VISIBLE | NESTED | OPAQUE


class Traits:
    """Structural facts, checked by the verifier where they can be."""

    TERMINATOR = 1
    CONSTANT = 2  # no operands; the result is the attribute `value`
    COMMUTATIVE = 4
    ELEMENTWISE = 8  # applies lane by lane to vectors and tensors; scalar operands are broadcast
    ISOLATED = 16  # its regions use no value from outside
    SYMBOL = 32
    SYMBOL_TABLE = 64
    NO_TERMINATOR = 128  # its blocks need none
    GRAPH_REGIONS = 256  # a use may precede its definition
    AFFINE_SCOPE = 512  # values at the top of its regions are affine symbols
    ALLOCATION_SCOPE = 1024  # stack allocations end when it does
    SINGLE_BLOCK = 2048  # each region has at most one block
    UNREGISTERED = 4096  # of a dialect that we do not know: it may have any of the traits above
