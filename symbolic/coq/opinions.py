"""Has Coq check a file of theorems, and finds what it says of each claim."""

from collections.abc import Sequence
from pathlib import Path

from .coqc import Complaint, CoqUnavailable, check_file, compiled_library
from .report_file import Translation, write_file


def complaints(translations: Sequence[Translation], cache_folder: Path) -> dict[int, Complaint]:
    """Why Coq did not accept a translation, by its number. Coq has accepted all the others.

    Coq stops at the first error, so the file is checked again without the claim at fault.
    """
    found: dict[int, Complaint] = {}
    with compiled_library(cache_folder) as library:
        while complaint := check_file((file := write_file(translations, found)).text, library):
            if complaint.line is None:
                return {n: complaint for n in file.owners if n is not None} | found
            owner = file.owners[complaint.line - 1]
            if owner is None:
                raise CoqUnavailable(
                    f"Coq cannot use the compiled library ({complaint.message}). "
                    f"Delete {str(cache_folder / 'coq')!r} and try again."
                )
            found[owner] = complaint
    return found
