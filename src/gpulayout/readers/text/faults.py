"""What is said of a struct that has no layout, where no block uses it."""

from gpulayout.errors import GpuLayoutError
from gpulayout.model.findings import Finding


def unused_struct(name: str, error: GpuLayoutError) -> Finding:
    """A fragment may lack what the struct names, but nothing that it lacks could mend a cycle."""
    finding = Finding.from_error(error, block=name)
    return finding if error.code == "cycle" else finding._replace(severity="warning")
