"""Size limits, checked before anything large is allocated."""

from mcmix.errors import McmixError

MAX_ITEMS = 1_000_000_000  # ones, edges, rows, columns or vertices; kernels index with 32 bits
MAX_TEXT_BYTES = 4 << 30
_ALWAYS_AVAILABLE = 64 << 20  # below this, asking the system costs more than it protects


def available_memory() -> int:
    """Bytes that this process may still allocate, under the machine's and its own limits."""
    import psutil

    process = psutil.Process()
    available = psutil.virtual_memory().available
    if hasattr(process, "rlimit"):
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            available = min(available, cap - process.memory_info().vms)
    return max(int(available), 0)


def require_memory(size: float, what: str, advice: str = "") -> None:
    if size > _ALWAYS_AVAILABLE and size > (available := available_memory()):
        raise McmixError(
            f"{what} would need about {size / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is available{advice and '; ' + advice}"
        )


def require_size(count: int, noun: str, where: str, bytes_each: int = 64) -> None:
    """Refuse `count` items that are past the limit, or past the memory at hand."""
    if count > MAX_ITEMS:
        raise McmixError(f"{where}: {count:,} {noun} is past the limit of {MAX_ITEMS:,}")
    require_memory(count * bytes_each, f"{where}: {count:,} {noun}")
